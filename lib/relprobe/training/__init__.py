"""One training loop, with adversarial regimes as small strategies."""
