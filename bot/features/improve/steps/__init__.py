"""The steps of improving against a score."""
