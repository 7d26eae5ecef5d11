"""Cards with buttons."""

import re
from collections.abc import Sequence
from typing import Any

from bot.domain.chat import Button
from bot.octo.payloads import CARD, as_object

_PROFILE = "octo/v2"
_VERSION = "1.5"
# Each match ends where a zero-width space stops a link, a link definition or an autolink.
_ODD_LINK = re.compile(
    r"\](?=:|\((?!https?://\w[\w.:/?=&#+~-]*\)))|<(?=[a-z][\w+.-]*:|[^\s<>@]+@)", re.IGNORECASE | re.ASCII
)


def takes_clicks(profile: Any) -> bool:
    profile = as_object(profile)
    config, profiles = as_object(profile.get("config")), profile.get("profiles")
    return (
        profile.get("enabled") is True
        and isinstance(profiles, list)
        and _PROFILE in profiles
        and config.get("interaction_enabled") is not False
    )


def card(text: str, buttons: Sequence[Button]) -> dict[str, Any]:
    """Build a card's payload. One link that is not absolute http(s) would make Octo refuse all of it."""
    body = [{"type": "TextBlock", "text": _ODD_LINK.sub("\\g<0>\u200b", text), "wrap": True}]
    actions = [{"type": "Action.Submit", **button.model_dump()} for button in buttons]
    content = {"type": "AdaptiveCard", "version": _VERSION, "body": body, "actions": actions}
    return {"type": CARD, "profile": _PROFILE, "card_version": _VERSION, "card": content}
