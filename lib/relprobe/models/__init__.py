"""Marking and encoding, heads, batched prediction, save and load."""
