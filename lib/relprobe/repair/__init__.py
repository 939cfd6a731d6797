"""Sentences that a model retrains on to become harder to break, and how the result is judged."""
