"""The chart theme, tables, computed prose, highlighted sentences and explorers."""
