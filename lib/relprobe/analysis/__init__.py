"""Salience, cues, unseen words and the controls that they are measured against."""
