"""A person's own contract: scaffolding, editing it by hand, and its scripts."""

import json
import random
import string
import subprocess

import pytest

from bot.change.contract.files import Contract, State
from bot.change.contract.folder import export, faults, keep_current, read_terms
from bot.config import Config
from bot.domain.problems import Stop
from handlers.cli.contract import init
from tests.repos import make_repo


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.delenv("OCTO_CODE_CONFIG", raising=False)
    monkeypatch.chdir(repo := make_repo(tmp_path / "repo", {"README.md": "hello\n"}))
    criteria = ["a exists::test -f a", "b says so::grep -q 'x::y  `z`' b"]
    assert init(repo / "loop", goal="Make a and b", criterion=criteria, gate=["test -f c"]) == 0
    return repo / "loop"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def state(folder):
    return json.loads((folder / ".loop/state.json").read_text())


def script(folder, name, *args):
    return subprocess.run([folder / "scripts" / name, *args], capture_output=True, text=True)


def test_a_scaffold_is_valid_and_keeps_each_command_exactly(folder):
    assert not faults(folder) and len((folder / "AGENTS.md").read_text().splitlines()) < 20
    assert [each.check for each in read_terms(folder).criteria] == ["test -f a", "grep -q 'x::y  `z`' b"]


def test_a_criterion_without_a_command_is_a_gap_until_it_gets_one(folder):
    assert init(folder, criterion=["it is fast"]) == 1
    assert state(folder)["state"] == "FailedSpecGap" and "it is fast" in state(folder)["missing"][0]
    assert init(folder, criterion=["it is fast::make bench"]) == 0
    assert state(folder)["state"] == "ready"
    assert [each.verify for each in read_terms(folder).subtasks][2:] == ["make bench"]


def test_scaffolding_again_keeps_edits_and_a_live_state(folder):
    edit(folder / "SPEC.md", "None.", "- Keep the API")
    edit(folder / ".loop/state.json", '"iteration": 0', '"iteration": 4')
    before = state(folder)
    assert init(folder, goal="Another", criterion=["a exists::test -f a", "no command"]) == 1
    terms = read_terms(folder)
    assert (terms.goal, terms.constraints, len(terms.criteria)) == ("Make a and b", ["Keep the API"], 3)
    assert state(folder) == before


def test_files_typed_by_hand_and_saved_on_windows_read_the_same(folder):
    before = read_terms(folder)
    edit(folder / "TASKS.json", '"criterion_ref": 1', '"criterion_ref": "SC-1"')
    edit(folder / "TASKS.json", '"pending"', '"In progress"')
    for path in (folder / "SPEC.md", folder / "TASKS.json"):
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert read_terms(folder) == before


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("SPEC.md", "2. b", "3. b", "numbered 1, 3"),
        ("SPEC.md", "2. b", "- b", "outside the numbered list"),
        ("SPEC.md", "`test -f a`", "test -f a", "between backticks"),
        ("SPEC.md", "## Goal", "## Aim", "## Goal"),
        ("TASKS.json", '"S1",', '"S1"', "line 5"),
        ("TASKS.json", "depends_on", "dependsOn", "'depends_on' is meant"),
        ("TASKS.json", '"pending"', '"done"', "no evidence"),
        ("WORKFLOW.md", "FailedSafety", "", "FailedSafety"),
        (".loop/manifest.yaml", "policies:", "policy:", "policies"),
    ],
)
def test_a_slip_of_the_hand_is_named(folder, name, old, new, cause):
    edit(folder / name, old, new)
    [fault] = faults(folder)
    assert cause in fault.text()


def test_the_verify_scripts_follow_the_real_checks(folder):
    assert script(folder, "verify-fast").returncode == 1
    (folder.parent / "a").touch()
    assert [script(folder, "verify-fast", *ids).returncode for ids in ([], ["S2"], ["S9"])] == [0, 1, 1]
    (folder.parent / "b").write_text("x::y  `z`")
    assert "FAIL gate" in script(folder, "verify-full").stdout
    (folder.parent / "c").touch()
    assert script(folder, "verify-full").returncode == 0
    edit(folder / "SPEC.md", "test -f a", "test -f d")
    assert script(folder, "verify-full").returncode == 1


@pytest.mark.parametrize("name", ["verify-fast", "verify-full", "judge-rubric", "extract-trace-metrics"])
def test_no_script_passes_with_nothing_to_check(folder, name):
    (folder / "TASKS.json").write_text("[]")
    (folder / "SPEC.md").write_text("")
    (folder / ".loop/checks.json").write_text('{"gates": []}')
    ran = script(folder, name)
    assert ran.returncode == 1 and "Traceback" not in ran.stderr


def test_the_safety_script_finds_a_secret_and_a_protected_path(folder):
    assert script(folder, "verify-safety").returncode == 0
    token = "ghp_" + "".join(random.Random(1).choices(string.ascii_letters, k=36))
    (folder.parent / "README.md").write_text(token)
    edit(folder / ".loop/checks.json", '"protected": []', '"protected": ["README.md"]')
    ran = script(folder, "verify-safety", "HEAD")
    assert ran.returncode == 1 and "is protected" in ran.stdout and "GitHub token" in ran.stdout
    assert token not in ran.stdout


def test_the_rubric_scores_the_share_of_proven_work(folder):
    edit(folder / "TASKS.json", '"pending"', '"done"')
    edit(folder / "TASKS.json", '"evidence": null', '"evidence": "passed on abc"')
    assert json.loads(script(folder, "judge-rubric").stdout)["score"] == 0.5


def as_run(folder, **facts):
    return Contract(terms=read_terms(folder), config=Config(), state=State(task="T1", **facts))


@pytest.mark.parametrize("text", ["healthcheck: `ls` works", "Check: `ls`", "the check: `ls` <!--"])
def test_a_criterions_text_does_not_replace_its_check(folder, text):
    init(folder, criterion=[f"{text} :: test -f real", "--> too :: test -f other"])
    said = script(folder, "verify-full").stdout
    assert "criterion 3: test -f real" in said and "criterion 4: test -f other" in said


def test_another_gate_is_added_to_what_checks_json_holds(folder):
    edit(folder / ".loop/checks.json", '"protected": []', '"protected": ["x"], "mine": 1')
    init(folder, gate=["make", "test -f c"])
    checks = json.loads((folder / ".loop/checks.json").read_text())
    assert checks == {"gates": ["test -f c", "make"], "protected": ["x"], "mine": 1, "base": None}


@pytest.mark.parametrize("name", ["verify-fast", "verify-full"])
def test_an_export_shows_its_commands_and_runs_them_only_with_the_flag(folder, name):
    edit(folder / "TASKS.json", "test -f a", "touch ran")
    export(out := folder.parent / "out", as_run(folder), 1.5)
    refused = script(out, name)
    assert refused.returncode == 1 and "touch ran" in refused.stdout and not (out.parent / "ran").exists()
    script(out, name, "--run-commands")
    assert (out.parent / "ran").exists()


def test_an_export_overwrites_only_an_export_of_the_same_task(folder):
    contract, out = as_run(folder), folder.parent / "out"
    keep_current(folder, contract)
    export(out, contract, 1.5)
    export(out, contract, 1.5)
    for place, created_at in ((folder, 1.5), (out, 2.5)):
        with pytest.raises(Stop, match="holds other files"):
            export(place, contract, created_at)
    keep_current(out, contract)
    with pytest.raises(Stop, match="holds other files"):
        export(out, contract, 1.5)


def test_a_run_archives_what_a_persons_loop_recorded_and_leaves_a_row_with_another_command(folder):
    first, later = as_run(folder), as_run(folder, iteration=1)
    for evidence in ("mine", "also mine"):
        edit(folder / "TASKS.json", '"evidence": null', f'"evidence": "{evidence}"')
    edit(folder / "TASKS.json", "grep -q", "grep -c")
    edit(folder / ".loop/state.json", '"iteration": 0', '"iteration": 4')
    own = sorted((folder / name).read_text() for name in ("TASKS.json", ".loop/state.json"))
    for contract in (first, later, first):
        keep_current(folder, contract)
    assert sorted(path.read_text() for path in (folder / ".loop/checkpoints").iterdir()) == own
    rows = json.loads((folder / "TASKS.json").read_text())["tasks"]
    assert [row["evidence"] for row in rows] == [None, "also mine"]
