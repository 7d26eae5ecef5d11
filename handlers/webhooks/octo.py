"""POST /webhooks/octo: the events of Octo's queue, from a relay or another system."""

import hashlib
import hmac
import json
import re
import time
from typing import Any

from aiohttp import web

from bot.domain.chat import Identity
from bot.octo import MalformedEvent, read_message
from bot.runtime.worker import Worker
from bot.store.inbox import store_events
from handlers.webhooks import refuse

MAX_BODY = 2 * 2**20
MAX_AGE_SECONDS = 300
NOBODY = Identity(uid="", name="", owner="")


class OctoWebhook:
    def __init__(self, worker: Worker) -> None:
        self.worker = worker

    async def handle(self, request: web.Request) -> web.Response:
        if not (secret := self.worker.services.secrets.octo_webhook_secret):
            return refuse(404, "This webhook is off. Set OCTO_WEBHOOK_SECRET to turn it on.")
        try:
            body = await request.clone(client_max_size=MAX_BODY).read()
        except web.HTTPRequestEntityTooLarge:
            return refuse(413, f"The body is over {MAX_BODY // 2**20} MiB. Send fewer events at a time.")
        timestamp = request.headers.get("X-Octo-Timestamp", "")
        expected = (
            sign(secret.get_secret_value(), timestamp, body)
            if re.fullmatch(r"[0-9]{1,12}", timestamp)
            else None
        )
        given = request.headers.get("X-Octo-Signature", "")
        if not (expected and given.isascii() and hmac.compare_digest(given, expected)):
            return refuse(
                401,
                "Wrong signature. Send X-Octo-Timestamp: <unix seconds> and "
                "X-Octo-Signature: sha256=<hex HMAC-SHA256 of the timestamp, a dot and the body>.",
            )
        if abs(time.time() - int(timestamp)) > MAX_AGE_SECONDS:
            return refuse(
                401, f"The timestamp is over {MAX_AGE_SECONDS} s from now. Check the clock and sign again."
            )
        try:
            events = self._events(body)
        except (ValueError, RecursionError) as error:
            return refuse(400, f"Nothing was stored. Send one Octo event or a list of them as JSON: {error}")
        with self.worker.db.write() as session:
            new = store_events(session, events, "webhook")
        return web.json_response({"received": len(events), "new": new})

    def _events(self, body: bytes) -> list[dict[str, Any]]:
        data = json.loads(body)
        # The queue's own reply can be relayed as it is.
        data = (data["results"] or []) if isinstance(data, dict) and "results" in data else data
        events = data if isinstance(data, list) else [data]
        for event in events:
            if not (isinstance(event, dict) and event.keys() & {"message", "event_type"}):
                raise MalformedEvent("an event is an object with a `message` or an `event_type`")
            read_message(event, self.worker.me or NOBODY)
        return events


def sign(secret: str, timestamp: str, body: bytes) -> str:
    return "sha256=" + hmac.new(secret.encode(), f"{timestamp}.".encode() + body, hashlib.sha256).hexdigest()
