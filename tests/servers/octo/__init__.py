"""A stand-in for Octo: `chat` is what people do and see, `api` the bot's routes, `server` HTTP and faults."""

from tests.servers.octo.chat import Sent, Thread
from tests.servers.octo.server import OctoServer

__all__ = ["OctoServer", "Sent", "Thread"]
