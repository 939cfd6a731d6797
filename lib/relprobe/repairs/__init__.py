"""Repairs: what to train with, and the families of failures that they are judged on."""
