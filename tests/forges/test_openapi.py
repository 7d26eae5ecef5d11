"""Hold both ends of the conversation, client and stand-in, to GitHub's own description of its API."""

import json
import re
from pathlib import Path

import pytest
from openapi_schema_validator import OAS30Validator

from bot.forges import App, ForgeError
from tests.servers.github.server import OPERATIONS

FILE = Path(__file__).parents[2] / ".tools" / "github-openapi.json"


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
    path, method = request.url.path.removeprefix("/api/v3"), request.method.lower()
    [operation] = [
        methods[method]
        for template, methods in spec["paths"].items()
        if method in methods and re.fullmatch(re.sub(r"\{.*?\}", "[^/]+", template), path)
    ]
    return operation


def check_body(spec, described, content):
    schema, body = described["content"]["application/json"]["schema"], json.loads(content)
    OAS30Validator(schema | {"components": spec["components"]}).validate(body)
    # The schemas allow extra keys, so a misspelt one has to be looked for.
    if isinstance(body, dict):
        assert body.keys() <= resolved(spec, schema)["properties"].keys()


async def test_every_rest_exchange_matches_the_description(spec, http, connect, github, repo, publish):
    responses = []

    async def record(response):
        await response.aread()
        responses.append(response)

    http.event_hooks["response"] = [record]
    forge = connect(repo.url, App(*github.add_app()))
    await publish(forge, draft=True)
    await publish(forge)
    await forge.request_reviewers(1, ["bob", "stranger"])
    repo.merge(1)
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
        parameters = {each["name"]: each for each in (resolved(spec, p) for p in operation["parameters"])}
        for name, value in request.url.params.items():
            OAS30Validator(parameters[name]["schema"]).validate(value)
        if request.content:
            check_body(spec, operation["requestBody"], request.content)
        described = resolved(spec, operation["responses"][str(response.status_code)])
        if "content" in described:
            check_body(spec, described, response.content)
