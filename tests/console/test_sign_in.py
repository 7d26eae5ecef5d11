import re

from sqlalchemy import select, update

from bot.config import Config
from bot.store import passes
from bot.store.tables import KeyValue
from tests.console.desk import CONFIG, open_desk, person


def age(desk, seconds):
    with desk.db.write() as session:
        session.execute(update(KeyValue).values(at=KeyValue.at - seconds))


async def test_no_route_answers_a_stranger(desk):
    with desk.db.write() as session:
        desk.add_run(session)
    routes = [route for route in desk.client.app.router.routes() if route.resource.name is None]
    values = {"number": "1", "picture": "1"}
    paths = {
        (route.method, re.sub(r"\{(\w+)\}", lambda name: values.get(name[1], "x"), route.resource.canonical))
        for route in routes
    }
    assert ("POST", "/console/tasks/T1") in paths
    for method, path in paths | {("GET", "/console/unknown")}:
        response = await desk.client.request(method, path)
        assert response.status == 401 and "discounts" not in await response.text(), path
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
        assert "unsafe" not in response.headers["Content-Security-Policy"]


async def test_a_link_outlasts_previews_works_once_and_leads_to_the_page_that_was_wanted(desk):
    token = desk.link(person("u_ann"))
    await desk.get("spend")
    for _ in range(2):
        assert (await desk.get(f"sign-in?token={token}"))[0] == 200
    assert (await desk.get("spend"))[0] == 401

    response = await desk.client.post("/console/sign-in", data=await desk.form(token))
    assert (response.status, response.url.path) == (200, "/console/spend")
    cookie = response.history[0].cookies["octo_code_session"]
    assert cookie["httponly"] and cookie["samesite"] == "Lax" and not cookie["secure"]
    with desk.db.read() as session:
        stored = str([(mark.name, mark.facts) for mark in session.scalars(select(KeyValue))])
    assert "u_ann" in stored and cookie.value not in stored and token not in stored
    again = await desk.client.post("/console/sign-in", data={"token": token})
    assert again.status == 401 and "expired or was used" in await again.text()


async def test_links_and_sessions_expire(desk):
    token = desk.link(person("u_ann"))
    await desk.sign_in("u_ann")
    age(desk, passes.SECONDS["link"])
    assert (await desk.post("sign-in", token=token))[0] == 401 and (await desk.get("tasks"))[0] == 200
    age(desk, passes.SECONDS["session"])
    assert (await desk.get("tasks"))[0] == 401


async def test_a_copied_cookie_dies_with_sign_out(desk):
    await desk.sign_in("u_ann")
    cookies = {each.key: each.value for each in desk.client.session.cookie_jar}
    assert (await desk.client.get("/console/tasks", cookies=cookies)).status == 200
    await desk.post("sign-out")
    assert (await desk.client.get("/console/tasks", cookies=cookies)).status == 401


async def test_a_session_ends_with_the_right_to_talk(desk):
    await desk.sign_in("u_eve")
    desk.worker.services.config = Config.model_validate(CONFIG | {"access": {"operators": ["u_ann"]}})
    assert (await desk.get("tasks"))[0] == 401


async def test_a_post_needs_the_sessions_own_token_and_our_own_site(desk):
    await desk.sign_in("u_eve")
    others = desk.token
    await desk.sign_in("u_ann")
    for token in ("", others, "é"):
        assert (await desk.post("sign-out", csrf_token=token))[0] == 403
    forms = {"sign-out": {"csrf_token": desk.token}, "sign-in": await desk.form(desk.link(person("u_eve")))}
    for path, form in forms.items():
        sent = await desk.client.post(f"/console/{path}", data=form, headers={"Sec-Fetch-Site": "same-site"})
        assert sent.status == 403
    assert "Ann" in (await desk.get("tasks"))[1]


async def test_chat_sends_the_link_only_by_dm_and_never_for_a_webhooks_event(desk):
    said = {each.target: each.text for each in desk.say("/console", person("u_kim", "thread:team"))}
    assert "http://127.0.0.1:8787/console/sign-in" in said["dm:u_kim"] and "http" not in said["thread:team"]
    assert "登录控制台" in desk.say("@octo-code 控制台", person("u_ann"))[0].text
    (refused,) = desk.say("console", person("u_ann", via="webhook"))
    assert "can't sign anyone in" in refused.text and not passes.holds_link(refused)
    assert not any(map(passes.holds_link, desk.say("console.log crashes in shop", person("u_ann"))))


async def test_behind_https_the_cookie_is_secure(tmp_path):
    async with open_desk(tmp_path, listen={"public_url": "https://bot.example/"}) as desk:
        assert "https://bot.example/console/sign-in?" in desk.say("console", person("u_ann"))[0].text
        form = await desk.form(desk.link(person("u_ann")))
        # By hand, because the client keeps a secure cookie from plain HTTP.
        sent = {"Cookie": f"octo_code_nonce={form['nonce']}"}
        response = await desk.client.post("/console/sign-in", data=form, headers=sent, allow_redirects=False)
        assert response.cookies["octo_code_session"]["secure"]


async def test_a_sign_in_form_works_only_in_the_browser_that_was_shown_it(desk):
    token = desk.link(person("u_eve"))
    elsewhere = await desk.form(token)
    desk.client.session.cookie_jar.clear()
    for form in (elsewhere, {"token": token}):
        assert (await desk.client.post("/console/sign-in", data=form)).status == 403
    own = await desk.form(token)
    assert (await desk.client.post("/console/sign-in", data=elsewhere)).status == 403
    assert (await desk.get("tasks"))[0] == 401
    assert (await desk.client.post("/console/sign-in", data=own)).status == 200
