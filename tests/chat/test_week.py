"""A team's week of chat. `week.jsonl` gives each message the dispatcher's right answer, model-labelled."""

import json
from pathlib import Path

import pytest

from bot.change.plain_request import read_plain_request
from bot.runtime.active import ActiveRun
from bot.store.tables import ForgeAction, Instruction
from tests.chat.talking import DIAGNOSIS, RECORD, REQUEST, add_task, choosing, new_tasks, open_chat, rows
from tests.dispatcher import message_of

WEEK = [json.loads(line) for line in Path(__file__).with_name("week.jsonl").read_text("utf-8").splitlines()]
CAUSES = {"follows_up": "follow-up", "retries": "retry", "merges": "merge"}


@pytest.mark.parametrize("line", WEEK, ids=range(1, len(WEEK) + 1))
async def test_the_dispatcher_is_shown_the_message_and_its_right_answer_is_carried_out(tmp_path, model, line):
    text, then, state = line["text"], line["then"], line.get("state", "open")
    in_thread = line["where"] == "task thread"
    model.script(choosing(*line["choices"]), role="dispatcher")
    async with open_chat(tmp_path, model) as chat:
        thread = add_task(chat, state)
        await chat.work()
        said = "\n".join(each.text for each in await chat.say(text, "u_bob", channel=in_thread and thread))
        if then.get("at_once"):
            assert "👀 T2" in said and not model.requests
            run = rows(chat)[-1]
            await read_plain_request(ActiveRun(chat.worker, run.id, run.leg, run.fence))
        first, *runs = rows(chat)
        tasks, actions, asks = new_tasks(chat), rows(chat, ForgeAction), rows(chat, Instruction)

    assert len(model.requests) == bool(line["choices"])
    for heard in model.requests:
        assert message_of(heard) == text and "vault" not in heard.text
        assert then.get("at_once") or "- shop\n- web\n" in heard.text
        assert {tool for tool, _ in line["choices"]} <= heard.tools
        shown = {"running": [REQUEST], "diagnosed": [REQUEST, DIAGNOSIS]}.get(state, RECORD)
        assert not in_thread or all(each in heard.text for each in shown)

    assert then.get("says", "") in said and "✅" not in said and "👍" not in said
    kinds = [(then["starts"], then["repo"])] if "starts" in then else []
    assert [(task.kind, task.repo) for task in tasks] == kinds + [("rule", "shop")] * ("remembers" in then)
    for name, value in then.get("options", {}).items():
        assert getattr(tasks[0].options, name) == value
    assert [run.cause for run in runs if run.task_id == 1] == [
        CAUSES[name] for name in then if name in CAUSES
    ]
    if "starts" in then or "follows_up" in then:
        assert asks[-1].request.text == text
    assert [each.kind for each in actions] == ([then["forge_action"]] if "forge_action" in then else [])
    assert (bool(first.held_by), bool(first.cancelled_by)) == ("holds" in then, "cancels" in then)
