"""Loops: saved graphs that people and agents author."""
