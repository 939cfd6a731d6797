"""Train, attack and explain relation extractors."""
