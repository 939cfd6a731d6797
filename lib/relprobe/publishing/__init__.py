"""Turning a finished run into the committed book: `make publish` and `make link`."""
