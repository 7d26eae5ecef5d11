"""Reads a chat message, in English or Chinese, by rules alone."""

from bot.understanding.commands import is_pleasantry
from bot.understanding.message import answer, understand
from bot.understanding.models import Kind, KnownRepo, Understood

__all__ = ["Kind", "KnownRepo", "Understood", "answer", "is_pleasantry", "understand"]
