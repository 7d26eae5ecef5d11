"""`octo-code mcp` with a real MCP client, and `octo-code loops`, each as a process of its own."""

import asyncio
import json

from mcp import Client, StdioServerParameters

from tests.loops.shapes import REVIEWED, drawn, ref
from tests.team import BIN, PATIENCE

NAPPING = drawn(
    "start>nap nap>end",
    nap={"kind": "wait", "seconds": 0.2},
    end={"kind": "return", "value": ref("inputs.text")},
)


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert json.loads(result.content[0].text) == result.structured_content
    assert result.is_error != result.structured_content["ok"]
    return result.structured_content


async def at_rest(client, run):
    async with asyncio.timeout(PATIENCE):
        while (status := await call(client, "loops_status", run=run))["state"] in ("queued", "running"):
            await asyncio.sleep(0.1)
    return status


async def shows(team, run, words):
    async with asyncio.timeout(PATIENCE):
        while words not in (await team.cli("loops", "status", run)).out:
            await asyncio.sleep(0.5)


async def test_an_agent_creates_and_runs_a_loop_and_only_a_person_passes_its_review(team):
    team.write_config()
    server = StdioServerParameters(command=str(BIN / "octo-code"), args=["mcp"], env=team.env, cwd=team.home)
    async with Client(server) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert {"loops_library", "loops_read", "loops_edit", "request_change", "read_run"} <= tools.keys()
        assert "expectedRevision" in tools["loops_edit"].input_schema["required"]
        assert (await call(client, "loops_create", slug="send", definition=REVIEWED))["state"] == "enabled"
        assert (await call(client, "loops_run", slug="send", inputs="this"))["run"] == "T1"
        assert (await at_rest(client, "T1"))["waitingFor"]["node"] == "check"

        refused = await call(client, "loops_review", run="T1", decision="approve")
        assert refused["error"]["code"] == "forbidden"
        assert (await call(client, "read_run", run="T1"))["state"] == "waiting"
        approved = await team.cli("loops", "review", "T1", "approve")
        assert (approved.status, approved.out) == (0, "T1 · send v1 · succeeded\nSent this\n"), approved.err
        assert (await call(client, "loops_output", run="T1"))["text"] == "Sent this"

        await team.start()
        await call(client, "loops_run", slug="send", inputs="that")
    # The client has gone, and `serve` has the run.
    await shows(team, "T2", "Send that?")
    team.say("/loops review T2 approve")
    await team.hear("/loops status T2")
    await shows(team, "T2", "Sent that")


async def test_the_terminal_validates_a_saved_file_and_exits_by_the_verdict(team):
    for definition, status in ((NAPPING, 0), (NAPPING | {"edges": []}, 1)):
        checked = await team.cli("loops", "validate", "-", stdin=json.dumps(definition).encode("utf-8-sig"))
        assert (checked.status, checked.json["valid"]) == (status, not status)


async def test_the_terminal_carries_a_run_through_its_wait(team):
    team.write_config()
    made = await team.cli(
        "loops", "create", "-", stdin=json.dumps({"slug": "nap", "definition": NAPPING}).encode()
    )
    assert made.json["state"] == "enabled"
    async with asyncio.timeout(PATIENCE):
        ran = await team.cli("loops", "run", "nap", "-v `is` $(odd)", "--request-id", "r1", "--json")
    assert (ran.status, ran.json["state"], ran.json["output"]) == (0, "succeeded", "-v `is` $(odd)")
    refused = await team.cli("loops", "run", '{"slug": "nap", "inputs": "other", "requestId": "r1"}')
    assert (refused.status, refused.json["error"]["code"]) == (1, "conflict")
