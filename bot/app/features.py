"""The features that this bot has. Each line names a folder of `bot/features`."""

from bot.runtime.feature import register

register("loops")
register("improve")
register("multica")
