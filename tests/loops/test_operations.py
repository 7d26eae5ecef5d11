import contextlib
import functools
import json
import sqlite3

import pytest

from bot.features.loops import versions
from bot.features.loops.operations import OPERATIONS
from tests.desk import asker
from tests.loops.desk import open_desk
from tests.loops.shapes import ECHO, asking, drawn, fixed, ref, text
from tests.upgrades.record import FOLDER
from tests.upgrades.test_upgrades import load

BROKEN = drawn("start>end a>end", a={"kind": "wait"})


@pytest.fixture
async def desk(tmp_path):
    async with open_desk(tmp_path) as desk:
        yield desk


def test_a_draft_changes_without_touching_what_is_published(desk):
    made = desk.do("create", slug="echo", definition=ECHO)
    assert (made["state"], made["revision"], made["publishedVersion"]) == ("enabled", 1, 1)
    first = desk.do("read", slug="echo", version=1)["definition"]

    edited = desk.do("edit", slug="echo", expectedRevision=1, definition=BROKEN)
    assert (
        edited["state"] == "enabled" and edited["unpublishedChanges"] and edited["faults"][0]["node"] == "a"
    )
    assert desk.do("read", slug="echo", version="published")["definition"] == first
    assert desk.refused("publish", slug="echo", expectedRevision=2).details["faults"][0]["node"] == "a"
    stale = desk.refused("edit", slug="echo", expectedRevision=1, definition=ECHO)
    assert (stale.code, stale.details) == ("conflict", {"revision": 2})

    assert desk.do("edit", slug="echo", expectedRevision=2, definition=asking(), publish=True)["valid"]
    changes = desk.do("compare", slug="echo", before=1, after=2)["changes"]
    nodes = {each["id"]: each["change"] for each in changes if each["part"] == "node"}
    assert nodes == {"ask": "added", "end": "changed"}

    assert desk.do("restore", slug="echo", expectedRevision=3, version=1)["publishedVersion"] == 2
    assert desk.do("publish", slug="echo", expectedRevision=4, note="back")["publishedVersion"] == 3
    assert desk.do("publish", slug="echo", expectedRevision=5)["publishedVersion"] == 3
    assert desk.do("compare", slug="echo", before=1, after=3)["changes"] == []
    page = desk.do("versions", slug="echo", limit=2)
    assert [each["version"] for each in page["versions"]] == [3, 2] and page["nextOffset"] == 2


def test_every_draft_is_kept_and_an_edit_that_is_sent_again_acts_once(desk, monkeypatch):
    monkeypatch.setattr(versions, "KEPT_DRAFTS", 3)
    desk.do("create", slug="echo", definition=ECHO)
    again = [desk.do("edit", slug="echo", expectedRevision=1, definition=BROKEN) for _ in range(2)]
    assert [each["revision"] for each in again] == [2, 2]
    desk.do("edit", by="ann", slug="echo", expectedRevision=2, definition=asking())
    desk.do("disable", slug="echo", expectedRevision=3)
    late = {"slug": "echo", "expectedRevision": 2, "definition": asking(), "publish": True}
    assert desk.refused("edit", **late).code == "conflict"

    assert "unreachable" in desk.say("/loops restore echo r2 4")
    assert "r5 · bob\nr3 · ann\nr2 · bob\n" in desk.say("/loops drafts echo")
    assert desk.do("compare", slug="echo", before="r2", after="draft")["changes"] == []
    assert desk.refused("read", slug="echo", version="r1").code == "not_found"


def test_a_loop_that_does_not_fit_the_config_is_saved_but_not_enabled(desk):
    def gates(repo, **more):
        run = {"kind": "action", "action": "run_gates", "arguments": {"repo": repo}}
        return drawn("start>run run>end", run=run, **more)

    by_default = gates(ref("inputs.repo"), inputs=[{"name": "repo", "default": "shpo"}])
    for slug, definition in {"a": gates(fixed("shpo")), "b": by_default}.items():
        assert desk.do("create", slug=slug, definition=definition)["state"] == "draft"
        assert "Did you mean shop?" in desk.refused("publish", slug=slug, expectedRevision=1).message
        assert "Did you mean shop?" in desk.refused("test", slug=slug, inputs="x").message

    desk.do("create", slug="c", definition=gates(fixed("shop")))
    desk.do("disable", slug="c", expectedRevision=1)
    desk.worker.config.repos["store"] = desk.worker.config.repos.pop("shop")
    assert "no repo shop" in desk.refused("enable", slug="c", expectedRevision=2).message


def test_a_refused_write_leaves_nothing_in_the_callers_transaction(desk):
    desk.do("create", slug="echo", definition=ECHO)
    payload = {"slug": "echo", "expectedRevision": 1, "definition": BROKEN, "publish": True}
    assert "unreachable" in desk.say(f"/loops edit {json.dumps(payload)}")
    assert not desk.do("read", slug="echo")["unpublishedChanges"]


def test_a_loop_goes_from_draft_to_deleted(desk):
    assert desk.do("create", slug="half", definition=BROKEN)["state"] == "draft"
    assert desk.do("create", slug="notes", example="release-notes", draft=True)["state"] == "draft"
    assert desk.refused("create", slug="notes", definition=ECHO).code == "conflict"
    assert desk.refused("enable", slug="notes", expectedRevision=1).code == "unavailable"
    steps = ("publish", "disable", "enable", "archive", "recover")
    states = [desk.do(name, slug="notes", expectedRevision=at)["state"] for at, name in enumerate(steps, 1)]
    assert states == ["enabled", "disabled", "enabled", "archived", "disabled"]
    assert "archive" in desk.refused("delete", slug="notes", expectedRevision=6).message
    desk.do("archive", slug="notes", expectedRevision=6)
    assert [each["slug"] for each in desk.do("list")["loops"]] == ["half"]
    assert "recover" in desk.refused("enable", slug="notes", expectedRevision=7).message
    desk.do("delete", slug="notes", expectedRevision=7)
    assert desk.do("create", slug="notes", copyOf="half")["publishedVersion"] is None
    assert desk.do("versions", slug="notes")["versions"] == []


def test_only_the_owner_and_operators_write_and_strangers_see_nothing(desk):
    desk.do("create", slug="echo", definition=ECHO)
    assert not desk.do("read", by="cat", slug="echo")["mayWrite"]
    assert desk.refused("disable", by="cat", slug="echo", expectedRevision=1).code == "forbidden"
    assert desk.do("disable", by="ann", slug="echo", expectedRevision=1)["state"] == "disabled"
    assert {desk.refused(name, by="eve").code for name in OPERATIONS} == {"forbidden"}


def test_zero_survives_and_a_new_model_keeps_overrides_and_shows_conflicts(desk):
    zeros = {"temperature": 0, "topK": 0, "thinkingBudget": 0}
    older = asking(model="claude-sonnet-4-5", **zeros)
    assert desk.do("create", slug="ask", definition=older)["conflicts"] == []
    edited = desk.do(
        "edit", slug="ask", expectedRevision=1, definition=asking(model="claude-opus-4-7", **zeros)
    )
    assert [each["node"] for each in edited["conflicts"]] == ["ask", "ask"]
    assert "does not take temperature" in edited["conflicts"][0]["message"]
    saved = desk.do("read", slug="ask")["definition"]["nodes"][1]["settings"]
    assert saved == {"model": "claude-opus-4-7", **zeros}


def test_a_change_from_zero_to_false_is_a_change(desk):
    zero, false = (drawn("start>end", end={"kind": "return", "value": fixed(each)}) for each in (0, False))
    desk.do("create", slug="flag", definition=zero)
    desk.do("edit", slug="flag", expectedRevision=1, definition=false)
    assert [each["id"] for each in desk.do("compare", slug="flag")["changes"]] == ["end"]


def test_input_past_a_limit_is_refused(desk):
    def returning(value):
        return drawn("start>end", end={"kind": "return", "value": fixed(value)})

    deep = functools.reduce(lambda inner, _: [inner], range(5000), [])
    many = {"nodes": [{"id": f"n{number}", "kind": "wait"} for number in range(101)]}
    cases = {
        "nested over 32": returning(deep),
        "at most 300,000": returning("x" * 300_000),
        "over 2,000,000": returning("x" * 2_000_000),
        "at most 100 items": many,
        "half a character": returning("\ud800"),
        "nodez: Extra": {"nodez": []},
    }
    for words, definition in cases.items():
        assert words in desk.refused("create", slug="big", definition=definition).message
    assert desk.do("list")["loops"] == []


def test_capabilities_and_the_library_are_enough_to_author_from(desk):
    known = desk.do("capabilities")
    assert known["nodes"]["review"]["ports"] == ["approved", "rejected"] and len(known["nodes"]) == 9
    assert "expectedRevision" in known["operations"]["edit"]["schema"]["required"]
    for example in desk.do("library")["examples"]:
        assert desk.do("create", slug=example["slug"], definition=example["definition"])["state"] == "enabled"
    assert "test: triage.data.severity at least 3" in desk.do("document", slug="bug-triage")["markdown"]


async def test_a_loop_that_the_first_release_stored_opens_runs_and_gets_a_history(tmp_path):
    # That release let a blank return be published.
    stored = json.dumps(drawn("start>end", end={"kind": "return", "value": text("", fallbacks=None)}))
    load(FOLDER / "0.1.0.sql.gz", path := tmp_path / "octo-code.db")
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        columns = "slug, owner, revision, draft, published, enabled, archived, updated_at"
        owner = asker("bob").model_dump_json()
        database.execute(
            f"INSERT INTO loops ({columns}) VALUES ('old', ?, 4, ?, 1, 1, 0, 9)", (owner, stored)
        )
        columns = "slug, number, definition, author, note, created_at"
        database.execute(
            f"INSERT INTO loop_versions ({columns}) VALUES ('old', 1, ?, 'bob', '', 9)", (stored,)
        )
    async with open_desk(tmp_path) as desk:
        assert desk.do("run", slug="old", inputs="x")["state"] == "queued"
        desk.do("edit", slug="old", expectedRevision=4, definition=ECHO)
        assert "value is empty" in desk.do("read", slug="old", version="r4")["faults"][0]["message"]
