"""POST /webhooks/multica. A delivery only says "look now": the facts come from multica itself."""

import time

from aiohttp import web

from bot.features.multica.api.webhook import is_signed, issue_of
from bot.features.multica.dispatch import nudge
from bot.runtime.worker import Worker
from handlers.webhooks import refuse


async def handle(worker: Worker, request: web.Request) -> web.Response:
    if not (secret := worker.services.secrets.multica_webhook_secret):
        return refuse(404, "This webhook is off. Set MULTICA_WEBHOOK_SECRET to turn it on.")
    body = await request.read()
    if not is_signed(body, request.headers, secret.get_secret_value(), time.time()):
        return refuse(
            401, "Wrong or old signature. Set MULTICA_WEBHOOK_SECRET to the secret that multica shows."
        )
    if issue := issue_of(body):
        with worker.db.write() as session:
            nudge(session, issue)
    return web.json_response({"issue": issue})


WEBHOOKS = [("/webhooks/multica", handle)]
