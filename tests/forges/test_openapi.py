"""Hold both ends of the conversation, client and stand-in, to GitHub's own description of its API."""

import json
import re
from pathlib import Path

import pytest
from openapi_schema_validator import OAS30Validator

from bot.forges import App, ForgeError, LineNote, Token
from tests.servers.github.operations import OPERATIONS

FILE = Path(__file__).parents[2] / ".tools" / "github-openapi.json"
# What fine-grained tokens are reported to get.
UNDESCRIBED = {(403, "checks/list-for-ref")}


@pytest.fixture
def spec():
    if not FILE.exists():
        pytest.skip("GitHub's OpenAPI file is missing: install npm and run `make .tools/github-openapi.json`")
    return json.loads(FILE.read_bytes())


def resolved(spec, node):
    if "$ref" not in node:
        return node
    _, _, section, name = node["$ref"].split("/")
    return spec["components"][section][name]


def operation_for(spec, request):
    path, method = (
        request.url.raw_path.decode().partition("?")[0].removeprefix("/api/v3"),
        request.method.lower(),
    )
    # Several templates can fit, as for /issues/comments. The one with the fewest variables is meant.
    [operation, *_] = [
        methods[method]
        for template, methods in sorted(spec["paths"].items(), key=lambda each: each[0].count("{"))
        if method in methods and re.fullmatch(re.sub(r"\{.*?\}", "[^/]+", template), path)
    ]
    return operation


def check_body(spec, described, content):
    schema, body = described["content"]["application/json"]["schema"], json.loads(content)
    OAS30Validator(schema | {"components": spec["components"]}).validate(body)
    # The schemas allow extra keys, so a misspelt one has to be looked for.
    if isinstance(body, dict):
        choices = schema.get("oneOf", [schema])
        assert any(body.keys() <= resolved(spec, choice)["properties"].keys() for choice in choices)


async def test_every_rest_exchange_matches_the_description(spec, http, connect, github, repo, publish):
    responses = []

    async def record(response):
        await response.aread()
        if str(response.url).startswith(f"{github.url}/"):
            responses.append(response)

    http.event_hooks["response"] = [record]
    forge = connect(repo.url, App(*github.add_app()))
    await forge.author()
    repo.rules = [{"type": "required_signatures"}]
    await forge.rules("feat/a")
    await publish(forge, draft=True)
    await forge.is_protected("feat/a")
    await forge.retarget(1, "main")
    await publish(forge)
    await forge.request_reviewers(1, ["bob", "stranger"])
    repo.review(1, "bob", "No", "changes", inline=[("a", 1, "Why?")])
    repo.review(1, "bob", "Unsent", pending=True)
    await forge.review(1, repo.tip("feat/a"), "Hm", [LineNote(path="a", line=1, text="Why?")], key="r")
    await forge.comment(1, "Done", key="k")
    await connect(repo.url, Token(github.token)).feedback(1)
    await forge.open_ticket("Redesign", "Why", key="k")
    await forge.open_ticket("Redesign", "Why", key="k")
    await forge.issue(1)
    await forge.recent_comments(0)
    [pull] = await forge.open_pulls()
    repo.set_status(pull.head, "green")
    repo.set_ci(pull.head, "red", log="boom")
    await forge.ci(pull.head, logs=True)
    repo.checks_readable = False
    await forge.ci(pull.head, logs=True)
    await forge.rerun(pull.head, [])
    await forge.retitle(1, "Add it")
    await forge.set_open(1, False)
    await forge.set_open(1, True)
    with pytest.raises(ForgeError):
        await forge.merge(1, "0" * 40)
    repo.merge_methods, repo.shows_merge_methods = ("merge",), False
    await forge.merge(1, pull.head)
    await forge.pull_request(1)
    await forge.pull_request(9)
    with pytest.raises(ForgeError):
        await publish(forge, branch="unpushed")
    repo.can_push = False
    with pytest.raises(ForgeError):
        await publish(forge)

    assert set(github.calls) == OPERATIONS.keys() - {"git"}
    for response in responses:
        request = response.request
        if request.url.path == "/api/graphql":
            continue
        operation = operation_for(spec, request)
        listed = [resolved(spec, each) for each in operation.get("parameters", [])]
        parameters = {each["name"]: each for each in listed}
        for name, value in request.url.params.items():
            schema = parameters[name]["schema"]
            OAS30Validator(schema).validate(int(value) if schema["type"] == "integer" else value)
        if request.content:
            check_body(spec, operation["requestBody"], request.content)
        if response.status_code == 304 or (response.status_code, operation["operationId"]) in UNDESCRIBED:
            continue
        described = resolved(spec, operation["responses"][str(response.status_code)])
        if "content" in described:
            check_body(spec, described, response.content)
