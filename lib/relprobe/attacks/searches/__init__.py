"""Searches: each proposes sentences and leaves the asking to the engine."""
