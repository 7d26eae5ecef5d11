"""Judging a commit. Knows git and the sandbox; no chat, forge or model."""
