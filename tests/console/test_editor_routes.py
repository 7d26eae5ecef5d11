"""The loops list and the editor's requests, with no browser."""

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
        ("loops", {"name": "?!"}, 400, "Name it"),
        (f"loops/{slug}/archive", {"revision": "7"}, 409, "meanwhile"),
    ):
        status, html = await desk.post(path, **form)
        assert status == wanted and words in html
    assert (await desk.get("loops/nothing"))[0] == 404
    assert (await desk.get("loops?offset=x"))[0] == 400

    for body, code in (("{", "invalid"), ("[" * 100_000, "invalid"), (" " * 2**20 + "{}", "too_large")):
        assert (await call(desk, "list", data=body.encode()))[1]["error"]["code"] == code
    assert (await desk.client.post("/console/api/loops/list", json={})).status == 403

    await desk.sign_in("u_joe")
    assert "Archive</button>" not in (await desk.get("loops"))[1]
    assert (await desk.post(f"loops/{slug}/archive", revision="1"))[0] == 403
