"""Octo's bot protocol: reading events, calling the API and fitting text into messages."""

from bot.octo.client import OctoClient
from bot.octo.errors import MalformedEvent, OctoError
from bot.octo.events import event_key, read_click, read_message
from bot.octo.splitting import split_text

__all__ = [
    "MalformedEvent",
    "OctoClient",
    "OctoError",
    "event_key",
    "read_click",
    "read_message",
    "split_text",
]
