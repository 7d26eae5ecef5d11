"""`repos`: what the asker can work on."""

from bot.app.command import Input, command
from bot.app.context import CommandContext
from bot.domain.problems import Stop
from bot.runtime.operation import EVERYONE, Words


@command("read", Words("repos", "仓库", help_order=9), callers=EVERYONE)
def repos(context: CommandContext, given: Input) -> str:
    """List the repos that you can use."""
    if not context.repos:
        raise Stop("no_repos")
    here, default = context.repos_here, context.default_repo
    return context.text("replies.repos", repos=here, default=default if default in here else None)
