"""Run a change, a question, a review, an inference and talk on a real model, and check the bot's word."""

import argparse
import contextlib
import json
import math
import os
import re
import sys
import time

from benchmarks.real_model.local import serve_local_model
from benchmarks.real_model.meter import Meter
from benchmarks.stage import open_team, query, run_quietly, show, within
from handlers.demo.sample import CART, SAMPLE
from tests.loops.shapes import drawn, fixed, ref
from tests.repos import push_to
from tests.scripts import PLAIN_REQUEST

# One price for every token, so that the ledger can be held against a plain count.
USD_A_MILLION = 1
LOCAL_REPLY_TOKENS = 32
# For a run to end once its own time limit has passed.
GRACE_SECONDS = 120
BUSY = """SELECT (SELECT count(*) FROM inbox WHERE NOT handled)
    + (SELECT count(*) FROM outbox WHERE due_at IS NOT NULL)
    + (SELECT count(*) FROM runs WHERE state IN ('queued', 'running'))"""
SUM = drawn(
    "start>ask ask>end",
    ask={"kind": "inference", "prompt": fixed("What is 2 + 3?"), "fields": {"sum": "number"}},
    end={"kind": "return", "value": ref("ask.data.sum")},
)


async def meet(options):
    """Gives what did not hold."""
    async with contextlib.AsyncExitStack() as stack:
        if url := os.environ.get("REAL_MODEL_URL"):
            meter = Meter(url.rstrip("/"), os.environ.get("REAL_MODEL_KEY", ""), None)
        else:
            meter = Meter(*await stack.enter_async_context(serve_local_model()), LOCAL_REPLY_TOKENS)
        team = await stack.enter_async_context(open_team(meter))
        repo = team.add_repo()
        push_to(
            repo.path, "bobs", {CART: SAMPLE[CART].replace("- percent", "- min(percent, 50)")}, start="main"
        )
        untested = repo.add_pull("bobs", "feat: cap discounts", "bob")
        price = {"input": USD_A_MILLION, "output": USD_A_MILLION}
        team.config["engine"] = {"model": options.model, "prices": {options.model: price}}
        team.config["agents"] = {"dispatcher": {"model": options.model}}
        team.config["budget"]["per_request"] = 1
        team.config["limits"]["minutes"] = options.minutes
        await team.start()
        team.dm(f"/loops create {json.dumps({'slug': 'sum', 'definition': SUM})}")
        await within(GRACE_SECONDS, lambda: team.octo.sent)
        requests = {
            "inference": "/loops run sum go",
            "change": PLAIN_REQUEST,
            "question": "explain how discounts work in shop",
            "review": f"review {untested.url}",
            "talk": "thanks! which model are you?",
            "complaint": "还是报错",
        }
        faults = []
        for kind, text in requests.items():
            started, calls, before = time.monotonic(), meter.tool_calls, len(team.octo.sent)
            team.dm(text)
            if not await within(
                options.minutes * 60 + GRACE_SECONDS,
                lambda at=before: team.octo.sent[at:] and query(team, BUSY) == [(0,)],
            ):
                return [*faults, f"{kind}: the message got no answer, or its run did not end"]
            answers = [each.text for each in team.octo.sent[before:]]
            show(f"\n{kind}, in {time.monotonic() - started:.0f} s:\n" + "\n".join(answers))
            for told in (each for each in answers if each.startswith("✅")):
                task = await team.task(re.search(r"T\d+", told)[0])
                if not is_earned(kind, told, task, used_tools=meter.tool_calls > calls):
                    faults.append(f"{kind}: ✅ for what nothing shows")
        faults += ["a step failed with an internal error"] if team.logged("step failed") else []
        return faults + ledger_faults(team, meter)


def is_earned(kind, told, task, *, used_tools):
    if "is answered" not in told and kind != "inference":
        # The sample has no cap, so "nothing to change" is never right.
        return task["verdict"] == "proven" and bool(task["pr_url"])
    if kind == "inference":
        return any(line.lstrip("-").replace(".", "", 1).isdecimal() for line in told.splitlines())
    return used_tools and (kind != "review" or task["verdict"] == "unproven")


def ledger_faults(team, meter):
    [(counted, exact)] = query(team, "SELECT total(usd), coalesce(min(priced), 1) FROM calls")
    served = meter.tokens * USD_A_MILLION / 1e6
    show(f"\n{meter.replies} replies, {meter.tokens} tokens: ${served:.6f} served, ${counted:.6f} booked")
    if not meter.replies:
        return ["the model never answered; check REAL_MODEL_URL, REAL_MODEL_KEY and --model"]
    # A request that was cut off is in the ledger as an estimate, and shown as unknown.
    holds = math.isclose(counted, served, abs_tol=1e-7) or (not exact and counted > served)
    return [] if holds else ["the ledger does not match"]


def main():
    parser = argparse.ArgumentParser(prog="make real-model", description=__doc__)
    parser.add_argument("--model", default="claude-haiku-5-5", help="the name to ask the server for")
    parser.add_argument("--minutes", type=float, default=10, help="the time limit of each run")
    faults = run_quietly(meet(parser.parse_args()))
    show("\n".join(f"FAILED {each}" for each in faults) or "All held.")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
