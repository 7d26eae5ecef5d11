"""Runs of loops: their records, the operations on them, and what starts and wakes them."""
