"""Work under a contract, from the request to the pull request."""

import json
import signal
import subprocess

from handlers.demo.model import answer, bash
from handlers.demo.sample import GATE, SAMPLE
from tests.repos import changed, git, make_repo
from tests.scripts import Hold, feature, plan

NAMES = ("one", "two", "three")
DONE = answer("Adds the values.", type="feat", subject="add the values")
PEEK = bash(
    "c=$(dirname $(git rev-parse --path-format=absolute --git-common-dir))/contract;"
    " grep -c '\"status\": \"done\"' $c/TASKS.json | sed 's/^/finished: /'; touch $c/x"
)


def check(name):
    return f"python3 -m unittest tests/test_{name}.py"


def split(*commands):
    subtasks = [
        {"id": f"S{n}", "title": f"Add {name}", "criterion_ref": n, "verify": command}
        | {"depends_on": [f"S{n - 1}"] if n > 1 else []}
        for n, (name, command) in enumerate(zip(NAMES, commands, strict=False), 1)
    ]
    acceptance = [{"text": f"{name}.value() is 7"} for name in NAMES]
    return plan("Three values.", size="full", acceptance=acceptance, subtasks=subtasks[::-1])


def progress(folder):
    rows = json.loads((folder / "TASKS.json").read_text())["tasks"]
    return {row["id"]: (row["status"], row["attempts"]) for row in rows}


async def test_three_subtasks_survive_a_kill_and_a_deleted_transcript_and_end_in_one_pull_request(team):
    repo, hold, model = team.add_repo(files=SAMPLE | {"three.sh": check("three")}), Hold(), team.model
    whole = split(check("one"), check("two"), "sh three.sh")
    model.script(whole, plan(size="full"), whole, role="planner")
    model.script(
        answer("No.", objections=["S2 is vague"], risk="none"), role="reviewer", when="Critique a plan"
    )
    model.script(feature("one"), DONE, when="Your subtask: S1")
    model.script(hold.at(DONE), PEEK, feature("two"), DONE, when="Your subtask: S2")
    cheat, undo = bash("echo exit 0 > three.sh"), bash(f"printf %s '{check('three')}' > three.sh")
    model.script(cheat, DONE, undo, feature("three"), DONE, when="Your subtask: S3")
    await team.start()
    team.say("add three values in shop")
    await hold.wait()
    await team.crash()
    await team.wipe(team.data / "runs")

    await team.start()
    result = await team.result()
    [pull] = repo.pulls
    assert result.text.startswith("✅") and pull.url in result.text, result.text
    assert set(changed(repo.path, pull.head)) == {
        path for name in NAMES for path in (f"shop/{name}.py", f"tests/test_{name}.py")
    }
    assert ["S2 is vague" in each for each in team.prompts("planner")] == [False, True, True]
    assert sum("Critique a plan" in each for each in team.prompts("reviewer")) == 1
    first, second, third = ([each for each in team.prompts() if f"subtask: S{n}" in each] for n in (1, 2, 3))
    assert len(first) == 2 and not set(second) & set(third)
    assert "finished: 1" in second[-1] and "Read-only file system" in second[-1]
    assert "The check of S3 (Add three) fails" in third[-1] and "announces no edit" in third[-1]

    folder = team.folder / "export"
    assert (await team.cli("contract", "export", "T1", folder)).status == 0
    assert progress(folder) == {"S1": ("done", 1), "S2": ("done", 1), "S3": ("done", 2)}
    assert (await team.cli("contract", "check", folder)).status == 0
    metrics = json.loads(subprocess.check_output([folder / "scripts/extract-trace-metrics"]))
    assert metrics["repairs"] == 1 and metrics["cost_usd"] > 0


async def test_a_criterion_with_no_check_is_a_gap_and_a_plan_without_subtasks_still_exports(team):
    repo, folder = make_repo(team.folder / "shop"), team.folder / "export"
    team.model.script(*[split(check("one"), "true")] * 2, role="planner")
    result = (await team.cli("ask", "add three values", "--repo", repo, "--gate", GATE, "--json")).json
    assert result["outcome"] == "FailedSpecGap" and not team.prompts()
    assert "Criterion 3 (`three.value() is 7`) has no check" in result["message"]
    assert "`true`, can't fail" in result["message"]

    team.model.script(feature("one"), DONE)
    assert (await team.cli("ask", "retry T1")).status == 0
    await team.cli("contract", "export", "T1", folder)
    assert progress(folder) == {"S1": ("done", 1)} and GATE in (folder / "SPEC.md").read_text()
    assert (await team.cli("contract", "check", folder)).status == 0
    assert (await team.cli("contract", "export", "T1", repo)).status == 1


async def test_a_persons_contract_goes_on_after_a_kill_and_after_a_subtask_used_up_its_repairs(team):
    repo, hold = make_repo(team.folder / "shop"), Hold()
    folder, ending = repo / "loop", repo / "loop/.loop/terminal_state.json"
    criteria = [word for name in NAMES[:2] for word in ("--criterion", f"{name} is 7::{check(name)}")]
    await team.cli("contract", "init", folder, "--goal", "Add two values", "--gate", GATE, *criteria)
    team.model.script(answer("Sound.", objections=[], risk="none"), role="reviewer", when="Critique a plan")
    team.model.script(feature("one"), DONE, when="Your subtask: S1")
    team.model.script(hold.at(DONE), DONE, DONE, DONE, when="Your subtask: S2")
    process = await team.spawn("contract", "run", folder)
    await hold.wait()
    process.send_signal(signal.SIGKILL)
    await process.wait()
    assert progress(folder) == {"S1": ("done", 1), "S2": ("in_progress", 0)} and not ending.exists()

    ran = await team.cli("contract", "run", folder, "--json")
    assert ran.json["outcome"] == "FailedUnverifiable" and "after 2 repairs" in ran.json["message"]
    assert progress(folder) == {"S1": ("done", 1), "S2": ("failed", 3)}
    written, log = ending.read_text(), (folder / "RUNLOG.md").read_text() + "A note of my own.\n"
    (folder / "RUNLOG.md").write_text(log)
    assert "has ended" in (await team.cli("contract", "run", folder)).out

    team.model.script(feature("two"), DONE)
    result = (await team.cli("ask", "retry T1", "--json")).json
    assert result["outcome"] == "Succeeded" and not team.prompts("planner")
    assert progress(folder) == {"S1": ("done", 1), "S2": ("done", 4)} and ending.read_text() == written
    assert json.loads((folder / ".loop/state.json").read_text())["state"] == "Succeeded"
    assert (folder / "RUNLOG.md").read_text().startswith(log)
    assert "loop" not in git(repo, "ls-tree", "--name-only", result["branch"])


async def test_the_critique_asks_for_approval_a_regression_is_repaired_and_a_follow_up_redoes_nothing(team):
    repo, model = team.add_repo(), team.model
    model.default_replies["planner"] = split(
        f"{check('one')} && test ! -e stray", check("two"), check("three")
    )
    model.script(
        answer("Risky.", objections=[], risk="architectural"), role="reviewer", when="Critique a plan"
    )
    model.script(feature("one"), DONE, when="Your subtask: S1")
    model.script(feature("two"), bash("touch stray"), DONE, when="Your subtask: S2")
    model.script(feature("three"), DONE, bash("rm stray"), DONE, when="Your subtask: S3")
    await team.start()
    team.say("add three values in shop")
    thread = (await team.hear("needs an approver")).channel_id
    assert not team.prompts()
    team.say("approve T1")
    assert (await team.result()).text.startswith("✅")
    assert "The check of S1 (Add one) fails" in team.prompts()[-1]

    calls = len(team.prompts())
    model.script(feature("four"), DONE)
    team.say("T1: also add a fourth value", channel=thread)
    assert (await team.result(2)).text.startswith("✅")
    [pull] = repo.pulls
    assert "shop/four.py" in changed(repo.path, pull.head) and len(team.prompts()) == calls + 2
    assert sum("Critique a plan" in each for each in team.prompts("reviewer")) == 1
