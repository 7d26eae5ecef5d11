"""The rules for what must be exact or instant in a chat message. The dispatcher reads all the rest."""

from bot.understanding.choice import chosen_repo
from bot.understanding.message import understand
from bot.understanding.models import Kind, KnownRepo, Understood, known_repos

__all__ = ["Kind", "KnownRepo", "Understood", "chosen_repo", "known_repos", "understand"]
