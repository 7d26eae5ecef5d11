"""Octo's bot protocol: reading events, calling the API and fitting text into messages."""

from bot.octo.client import OctoClient
from bot.octo.errors import MalformedEvent, OctoError
from bot.octo.events import event_key, read_click, read_message
from bot.octo.models import (
    Attachment,
    Button,
    Channel,
    Click,
    Identity,
    Member,
    Message,
    Person,
    Quote,
    bare_uid,
)
from bot.octo.splitting import split_text

__all__ = [
    "Attachment",
    "Button",
    "Channel",
    "Click",
    "Identity",
    "MalformedEvent",
    "Member",
    "Message",
    "OctoClient",
    "OctoError",
    "Person",
    "Quote",
    "bare_uid",
    "event_key",
    "read_click",
    "read_message",
    "split_text",
]
