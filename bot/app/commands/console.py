"""`console`: a sign-in link, by DM."""

from bot.app.command import Input, command
from bot.app.context import CommandContext, Forbidden
from bot.runtime.operation import Caller, Words
from bot.store import passes


@command("run", Words("console", "控制台", help_order=10), callers=frozenset({Caller.CHAT}))
def console(context: CommandContext, given: Input) -> None:
    """Send the asker a link that signs a browser in to the console."""
    # The webhook's sender can name any user, and a session may approve.
    if context.asker.via != "queue":
        raise Forbidden("console.not_here", terminal=context.terminal)
    link = context.config.listen.sign_in_url(passes.BLANK)
    text = context.text("console.link", link=link, minutes=passes.LINK_MINUTES)
    passes.send_link(context.session, context.key, context.asker, text, context.text("console.sent"))
