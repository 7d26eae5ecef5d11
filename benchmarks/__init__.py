"""Harnesses that measure the real bot from outside: `chaos` for faults, `bench` for speed."""
