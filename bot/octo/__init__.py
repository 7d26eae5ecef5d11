"""Octo's bot protocol: reading events, calling the API and fitting text into messages."""

from bot.octo.client import OctoClient
from bot.octo.errors import MalformedEvent, OctoError
from bot.octo.events import event_key, read_message
from bot.octo.models import Channel, Identity, Member, Message, Person, Quote, bare_uid
from bot.octo.splitting import split_text

__all__ = [
    "Channel",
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
    "read_message",
    "split_text",
]
