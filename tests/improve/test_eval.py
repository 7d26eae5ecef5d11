"""`octo-code eval`, with real git and real commands."""

import json

import pytest

from bot.config import Config
from bot.config.model import Eval
from bot.features.improve.steps.gate import Gate
from handlers.cli.verify import open_local
from handlers.features.improve.eval import evaluate
from tests.repos import commit, git, make_repo

BASE = {"bench.sh": "cat prompts/*.txt | wc -c\n", "prompts/a.txt": "x" * 100}
SHORTER = {"prompts/a.txt": "x" * 60}


@pytest.fixture
def judge(tmp_path, monkeypatch, capsys, sandboxed):
    monkeypatch.setenv("OCTO_CODE_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)

    def run(files, score="sh bench.sh", **options):
        repo = make_repo(tmp_path / "repo", BASE)
        git(repo, "switch", "-qc", "try")
        commit(repo, files)
        status = evaluate(repo=repo, base="main", score=score, lower_is_better=True, json=True, **options)
        return status, json.loads(capsys.readouterr().out)

    return run


def test_a_shorter_prompt_is_kept_with_no_gate_and_no_run_sees_anothers_files(judge):
    status, said = judge(SHORTER, score="test ! -e ran && touch ran && sh bench.sh && echo 3 warnings >&2")
    assert (status, said["verdict"], said["noise"]) == (0, "KEEP", 0)
    assert said["runs"] == {"base": [100] * 5, "head": [60] * 5}


@pytest.mark.parametrize(
    ("files", "options", "code"),
    [
        ({"prompts/a.txt": "x" * 101}, {}, "regression"),
        (SHORTER | {"bench.sh": "echo 1\n"}, {}, "eval_edited"),
        (SHORTER | {"notes.txt": "x"}, {"path": ["prompts"]}, "outside_paths"),
        ({"prompts/a.txt": ""}, {"gate": ["grep -q x prompts/a.txt"]}, "gate_red"),
        (SHORTER | {".gitlab-ci.yml": "x: 1\n"}, {}, "finding"),
    ],
)
def test_anything_but_a_clean_gain_is_discarded(judge, files, options, code):
    status, said = judge(files, **options)
    assert (status, said["verdict"], said["reasons"][0]["code"]) == (1, "DISCARD", code)


@pytest.mark.parametrize("score", ["echo 5; exit 3", "echo nan", "test $(sh bench.sh) = 100 && echo 1"])
def test_a_command_that_gives_no_score_is_an_error(judge, score):
    status, said = judge(SHORTER, score=score)
    assert status == 2 and "gave no score" in said["error"]


def test_a_later_line_with_a_number_is_not_taken_for_the_score(judge):
    status, said = judge(SHORTER, score="sh bench.sh; test $(sh bench.sh) = 100 || echo 1 warning")
    assert status == 2 and "`1 warning`" in said["error"]


async def test_only_the_allowed_paths_are_laid_over_the_base(tmp_path, monkeypatch, sandboxed):
    monkeypatch.setenv("OCTO_CODE_DATA_DIR", str(tmp_path / "data"))
    repo = make_repo(tmp_path / "repo", BASE | {"prompts/b.txt": "y" * 7})
    git(repo, "switch", "-qc", "try")
    start = commit(repo, {"bench.sh": "echo 1\n"})
    commit(repo, SHORTER | {"prompts/b.txt": None})
    wanted = Eval(score="sh bench.sh", lower_is_better=True, paths=["prompts"])
    async with open_local(repo, "main", "try", {}, Config(), None, needs_gates=False) as opened:
        workspace, head, policy = opened
        runs = (await Gate(workspace, wanted, policy).judge(start, head)).comparison
    assert (runs.before, runs.after) == (107, 60)
