import hashlib
import hmac
import json
import time

import httpx

from tests.repos import branches
from tests.scripts import CI_ANNOUNCED, CI_EDIT, DONE, FIX, REQUEST, TEST, plan

SECRET = "a-long-webhook-secret"


async def post(team, body, secret=SECRET, age=0):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    timestamp = str(int(time.time() - age))
    signature = hmac.new(secret.encode(), timestamp.encode() + b"." + body, hashlib.sha256).hexdigest()
    headers = {"X-Octo-Timestamp": timestamp, "X-Octo-Signature": f"sha256={signature}"}
    async with httpx.AsyncClient(trust_env=False) as http:
        return await http.post(f"{team.url}/webhooks/octo", content=body, headers=headers)


async def test_a_signed_event_counts_once_with_its_twin_in_the_queue_and_cannot_approve(team):
    repo = team.add_repo()
    team.env["OCTO_WEBHOOK_SECRET"] = SECRET
    team.model.script(plan(announced=CI_ANNOUNCED), role="planner")
    team.model.script(FIX, TEST, CI_EDIT, DONE)
    await team.start()
    event = team.say(REQUEST, queue=False)
    assert (await post(team, event)).json() == {"received": 1, "new": 1}
    assert (await post(team, [event])).json() == {"received": 1, "new": 0}
    team.octo.redeliver(event)

    thread = (await team.hear("needs an approver")).channel_id
    await post(team, team.say("approve", channel=thread, queue=False))
    await team.hear("takes an approver")
    assert len(team.logged("started")) == 1 and branches(repo.path) == ["main"]


async def test_bad_posts_are_refused_with_the_reason_and_store_nothing(team):
    team.add_repo()
    team.env["OCTO_WEBHOOK_SECRET"] = SECRET
    await team.start()
    event = team.say(REQUEST, queue=False)
    for reply, status, words in [
        (await post(team, event, secret="wrong"), 401, "Wrong signature"),
        (await post(team, event, age=3600), 401, "Check the clock"),
        (await post(team, b"{nope"), 400, "as JSON"),
        (await post(team, b"[" * 100_000), 400, "as JSON"),
        (await post(team, [event, {"message": {**event["message"], "from_uid": 7}}]), 400, "from_uid"),
        (await post(team, b" " * (2 * 2**20 + 1)), 413, "over 2 MiB"),
    ]:
        assert reply.status_code == status and words in reply.json()["error"]
    await team.settle()
    assert not team.logged("started")


async def test_the_webhook_is_off_without_a_secret_and_health_needs_none(team):
    await team.start()
    assert (await post(team, team.dm("help", queue=False), secret="")).status_code == 404
    await team.settle()
    async with httpx.AsyncClient(trust_env=False) as http:
        assert (await http.get(f"{team.url}/healthz")).json() == {"status": "ok", "octo": "ok"}
