"""Typed settings, the stage cache, executing the chapters and rendering the book."""
