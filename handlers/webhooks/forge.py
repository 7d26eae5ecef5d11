"""POST /webhooks/forge. A delivery only says "look now": the facts come from the forge itself."""

from aiohttp import web

from bot.change.follow import Follower
from bot.forges import BadSignature, read_webhook
from bot.runtime.worker import Worker
from handlers.webhooks import refuse

MAX_BODY = 25 * 2**20


class ForgeWebhook:
    def __init__(self, worker: Worker, follower: Follower) -> None:
        self.worker, self.follower = worker, follower

    async def handle(self, request: web.Request) -> web.Response:
        if not (secret := self.worker.services.secrets.forge_webhook_secret):
            return refuse(404, "This webhook is off. Set FORGE_WEBHOOK_SECRET to turn it on.")
        body = await request.clone(client_max_size=MAX_BODY).read()
        try:
            repo = read_webhook(request.headers, body, secret.get_secret_value())
        except BadSignature as error:
            return refuse(401, f"Wrong signature. {error}")
        if repo:
            self.follower.nudge()
        return web.json_response({"repo": repo})
