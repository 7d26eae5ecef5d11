"""`console` in chat: a sign-in link, by DM."""

import re

import prompts
from bot.store import passes
from handlers.chat.turn import Turn


def answer_console(turn: Turn) -> bool:
    """Whether the message was that one word. "console.log crashes in shop" is a request."""
    names = "|".join(map(re.escape, turn.bot_names))
    word = rf"(?:@(?:{names})[\s,:，：]*)?[/／]?(?:console|(控制台))[.!。！]?(?:\s*@(?:{names}))?"
    if not (said := re.fullmatch(word, turn.request.text.strip(), re.IGNORECASE)):
        return False
    language, asker = "zh" if said[1] else "en", turn.asker
    # The webhook's sender can name any user, and a session may approve.
    if asker.via != "queue":
        turn.say(prompts.say("console.not_here", language, terminal=turn.terminal))
        return True
    link = turn.config.listen.sign_in_url(passes.BLANK)
    text = prompts.say("console.link", language, link=link, minutes=passes.LINK_MINUTES)
    passes.send_link(
        turn.session, turn.key, asker, text, prompts.say("console.sent", language, who=asker.address)
    )
    return True
