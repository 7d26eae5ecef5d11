"""`help`: a short guide, with the commands of the table."""

from bot.app.command import Input, command
from bot.app.context import CommandContext
from bot.app.operations import operations_for
from bot.runtime.feature import features
from bot.runtime.operation import EVERYONE, Caller, Words


@command("read", Words("help", "帮助", help_order=None), name="help", callers=EVERYONE)
def guide(context: CommandContext, given: Input) -> str:
    """Give a short guide to the bot and its chat commands."""
    said = [each.words for each in operations_for(Caller.CHAT).values() if each.words]
    listed = sorted((each for each in said if each.help_order), key=lambda each: each.help_order or 0)
    more = [name for feature in features() for name in feature.slash_commands]
    return context.text("replies.help", repo=context.example_repo, commands=listed, more=more)
