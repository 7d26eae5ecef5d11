"""Improving against a score: what is decided, with no I/O."""
