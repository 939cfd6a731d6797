"""System `relprobe`: find the sentences, then phrases and triples in one pass over each."""
