"""The loops list and the editor's requests, with no browser."""

import json
import re

from bot.features.loops.actions import ACTIONS
from bot.features.loops.graph import NODES, Definition
from handlers.features.loops import console


async def call(desk, operation, **body):
    response = await desk.client.post(
        f"/console/api/loops/{operation}", headers={"X-CSRF-Token": desk.token}, **body
    )
    return response.status, await response.json()


async def test_without_the_bundle_the_page_says_how_to_get_it(desk, tmp_path, monkeypatch):
    monkeypatch.setattr(console, "BUNDLE", tmp_path)
    await desk.sign_in("u_ann")
    status, html = await desk.post("loops", name="Triage", example="bug-triage")
    assert status == 200 and "npm" in html and "pip install" in html and "editor.js" not in html
    assert "(inference)" in html


async def test_the_list_and_the_operations_refuse_with_a_reason(desk):
    for path in ("editor/editor.js", "loops/notes", "loops"):
        assert (await desk.get(path))[0] == 401
    await desk.sign_in("u_eve")
    assert (await desk.post("loops", name="<i>发布</i> notes"))[0] == 200
    slug = (await call(desk, "list", json={}))[1]["loops"][0]["slug"]
    assert "&lt;i&gt;发布" in (await desk.get("loops"))[1]

    for path, form, wanted, words in (
        ("loops", {"name": slug}, 409, "already"),
        (f"loops/{slug}/enable", {"revision": "1"}, 409, "no version yet"),
        (f"loops/{slug}/delete", {"revision": "1"}, 409, "Archive it first"),
        ("loops", {"name": "?!"}, 400, "Name it"),
        (f"loops/{slug}/archive", {"revision": "7"}, 409, "meanwhile"),
    ):
        status, html = await desk.post(path, **form)
        assert status == wanted and words in html
    assert (await desk.get("loops/nothing"))[0] == 404
    assert (await desk.get("loops?offset=x"))[0] == 404

    # A form that is sent twice acts once.
    for path, form in (("loops", {"name": "Twice"}), ("loops/twice/archive", {"revision": "1"})):
        assert [(await desk.post(path, **form))[0] for _ in range(2)] == [200, 200]
    assert (await call(desk, "read", json={"slug": "twice"}))[1]["revision"] == 2

    # An example's copy gets a free name, and a live loop is not taken for the result of a first click.
    await call(desk, "create", json={"slug": "release-notes", "example": "release-notes"})
    assert 'value="Release notes 2"' in (await desk.get("loops"))[1]
    assert (await desk.post("loops", name="Release notes", example="release-notes"))[0] == 409

    for body, code in (("{", "invalid"), ("[" * 100_000, "invalid"), (" " * 2**20 + "{}", "too_large")):
        assert (await call(desk, "list", data=body.encode()))[1]["error"]["code"] == code
    assert (await desk.client.post("/console/api/loops/list", json={})).status == 403

    await desk.sign_in("u_joe")
    assert "Archive</button>" not in (await desk.get("loops"))[1]
    assert (await desk.post(f"loops/{slug}/archive", revision="1"))[0] == 403


def test_the_editor_has_the_chinese_for_every_label_and_hint_that_the_schemas_give():
    chinese = json.loads((console.FOLDER / "editor/src/zh.json").read_text(encoding="utf-8"))
    schema = Definition.model_json_schema()
    shapes = [schema, *(each for each in schema["$defs"].values() if "properties" in each)]
    # A binding has a form of its own, and a position or an edge has none.
    formless = {"Constant", "Ref", "Template", "Record", "Position", "Edge"}
    fields = [
        field for each in shapes if each["title"] not in formless for field in each["properties"].items()
    ]
    hints = {field["description"] for _, field in fields if "description" in field}
    hints |= {node.__doc__ for node in NODES} | {action.about for action in ACTIONS.values()}
    assert hints - chinese.keys() == set()

    names = {name for name, _ in fields} - {"position"} | {port for node in NODES for port in node.ports}
    for _, field in fields:
        names |= {name for each in field.get("anyOf", [field]) for name in each.get("enum", [])}
    names |= {name for action in ACTIONS.values() for name in action.required | action.optional}
    known = {english.lower() for english in chinese}
    assert {re.sub("(?=[A-Z])|_", " ", name).lower() for name in names} - known == set()
