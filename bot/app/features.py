"""The features that this bot has. Each line names a folder of `bot/features`."""

from bot.runtime.feature import REGISTERED, register

__all__ = ["REGISTERED", "register"]

register("loops")
register("improve")
register("multica")
