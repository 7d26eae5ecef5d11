import json

import pytest

from bot.features.loops.operations import OPERATIONS
from handlers.features.loops.words import read_command
from tests.loops.desk import open_desk
from tests.loops.shapes import ECHO

ODD = 'it\'s "odd":  `ls` $(echo hi)\n  --request-id inside {x} stays'
COMMANDS = {
    f"run echo {ODD}": {"slug": "echo", "inputs": ODD},
    "run echo hi there --request-id r1": {"slug": "echo", "inputs": "hi there", "requestId": "r1"},
    'run echo --request-id=r1 {"text": "a"}': {"slug": "echo", "inputs": {"text": "a"}, "requestId": "r1"},
    'run echo\n```json\n{"text": "a"}\n```': {"slug": "echo", "inputs": {"text": "a"}},
    "run echo {name} is not filled in": {"slug": "echo", "inputs": "{name} is not filled in"},
    "Review T3 Reject too long": {"run": "T3", "decision": "reject", "comment": "too long"},
    "history T3": {"run": "T3"},
    "history triage": {"slug": "triage"},
    'read-run {"run": "T3"}': {"run": "T3"},
}


@pytest.fixture
async def desk(tmp_path):
    async with open_desk(tmp_path) as desk:
        yield desk


def receipt(reply):
    return json.loads(reply.removeprefix("```json").removesuffix("```"))


@pytest.mark.parametrize("words", COMMANDS)
def test_words_become_a_payload(words):
    assert read_command(words).payload == COMMANDS[words]


def test_a_loop_is_made_and_run_in_words(desk):
    assert "No loops yet" in desk.say("/loops list")
    assert "release-notes · Drafts" in desk.say("/loops library")
    assert desk.say("/loops create triage bug-triage").startswith("triage · enabled · v1 · revision 1")
    assert "triage · enabled · v1 · Rates" in desk.say("@octo-code /loops list")
    assert "- serious (condition) true → decide" in desk.say("/loops read triage 1")
    assert "v1 (published) · bob" in desk.say("/loops versions triage")
    assert "Nothing differs" in desk.say("/loops compare triage")
    assert "Nodes: input, inference" in desk.say("/loops capabilities")
    assert "report (text) is missing" in desk.say("/loops run triage")
    assert desk.say("/loops run triage It crashes --request-id a").startswith("T1 · triage v1 · queued")
    assert "started it already" in desk.say("/loops run triage It crashes --request-id a")
    assert "other inputs" in desk.say("/loops run triage It hangs --request-id a")
    assert "查看进度" in desk.say("/loops run triage 登录页面打开就崩溃了")
    assert "Only a signed-in person" in desk.say("/loops review T1 approve", by="ann", via="webhook")
    assert "cancelled" in desk.say("/loops cancel T1") and "resume T1" in desk.say("/loops status T1")
    assert "T1 · triage · cancelled" in desk.say("/loops history triage")
    assert "is at revision 1, not 7" in desk.say("/loops disable triage 7")
    desk.say("/loops archive triage 1")
    assert desk.say("/loops delete triage 2") == "triage · deleted"


def test_a_definition_can_follow_the_words(desk):
    assert 'To start v1: `/loops run echo {"text": …}`' in desk.say(f"/loops create echo {json.dumps(ECHO)}")
    desk.say(f"/loops edit echo 1\n```json\n{json.dumps(ECHO | {'about': 'Edited'})}\n```")
    assert desk.do("read", slug="echo")["definition"]["about"] == "Edited"
    assert "not valid JSON" in desk.say("/loops edit echo 2 5")


def test_the_json_form_gets_the_same_receipt_as_any_caller(desk):
    definition = ECHO | {"about": "```\nnot the end"}
    made = desk.say(f"/loops create {json.dumps({'slug': 'echo', 'definition': definition})}")
    assert made.count("```") == 2 and receipt(made)["about"] == definition["about"]
    assert receipt(desk.say('/loops read {"slug": "echo"}')) == desk.do("read", slug="echo")
    assert receipt(desk.say("/loops capabilities {}")) == desk.do("capabilities")
    assert receipt(desk.say('/loops read {"slug": '))["error"]["code"] == "invalid"
    assert receipt(desk.say('/loops read {"a":' + "[" * 100_000))["error"]["code"] == "too_large"


def test_every_operation_has_help_and_mistakes_point_to_it(desk):
    overview = desk.say("/loops")
    for name, operation in OPERATIONS.items():
        assert name in overview and operation.about in desk.say(f"/loops help {name}")
    assert "nearest is `publish`" in desk.say("/loops pubish x")
    assert "`versions SLUG`" in desk.say("/loops versions a b")
    assert "help status" in desk.say("/loops status")
