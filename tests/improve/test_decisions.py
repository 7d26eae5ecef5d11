"""Scores, noise, scope and the handoff."""

import itertools

import pytest

from bot.config import ConfigError, Repo
from bot.config.model import Eval
from bot.domain.problems import Problem
from bot.domain.verdict import GateResult, Verification
from bot.features.improve.handoff import chart, hand_off
from bot.features.improve.loop import Candidate, Cycle, Friction, Loop, Proposal
from bot.features.improve.scope import class_of, eval_asked_for, forbidden_edits
from bot.features.improve.scores import Comparison, Judgement, read_score
from bot.features.improve.steps.gate import objections
from handlers.features.improve.cli import choose_eval

EVALS = {"import-time": Eval(score="x", aliases=["启动时间"]), "time": Eval(score="y")}


def judged(base, head, lower=True):
    return Judgement.of(Comparison(base=base, head=head, lower_is_better=lower))


@pytest.mark.parametrize(
    ("output", "score"),
    [
        ("run 3 of 3\np95: 12.5ms (p95)\n", 12.5),
        ("loss -1.5e-3", -0.0015),
        ("1,234,567 ops.", 1234567),
        ("\x1b[1m42\x1b[0m", 42),
        ("耗时7秒", 7),
        ("3 runs, mean NaN", None),
        ("1 / 0 = -inf", None),
        ("1e999", None),
        ("no information", None),
    ],
)
def test_the_score_is_the_last_number_and_must_be_finite(output, score):
    assert read_score(output) == score


def test_a_deterministic_score_has_no_noise_so_any_gain_is_kept():
    judgement = judged([100] * 5, [99.999] * 5)
    assert judgement.verdict == "KEEP" and judgement.comparison.noise == 0
    assert judged([100] * 5, [99.999] * 5, lower=False).against[0].code == "improve.regression"
    assert judged([100] * 5, [100] * 5).against[0].code == "improve.within_noise"


def test_pure_noise_is_kept_in_one_of_its_252_orders():
    splits = itertools.combinations(range(10), 5)
    judgements = [judged(base, [each for each in range(10) if each not in base]) for base in splits]
    assert [each.verdict for each in judgements].count("KEEP") == 1
    assert all((each.comparison.gain > each.comparison.noise) == (not each.against) for each in judgements)


@pytest.mark.parametrize(
    ("score", "paths", "edited", "code"),
    [
        ("python3 ./bench/run.py", [], "bench/run.py", "eval_edited"),
        ("cd bench && sh -c 'python3 run.py --in=cases.json'", ["bench"], "bench/cases.json", "eval_edited"),
        ("python3 -m bench.run", [], "bench/run.py", "eval_edited"),
        ("sh 'my bench.sh'", [], "my bench.sh", "eval_edited"),
        ("make bench", [], "Makefile", "eval_edited"),
        ("make bench", ["src/**"], "data/cases.json", "outside_paths"),
        ("make bench", ["./src/"], "src/deep/a.py", None),
        ("du -s src", ["src"], "src/a.py", None),
        ("du -s src", ["{src,lib}/**"], "src/a.py", None),
        ("pytest bench/", [], "bench/speed.py", "eval_edited"),
        ("pytest bench/", ["**/*.py"], "bench/speed.py", "eval_edited"),
        ("go run ./cmd/bench", ["cmd/**"], "cmd/bench/main.go", "eval_edited"),
        ("go test ./bench/...", [], "bench/deep/a.go", "eval_edited"),
        ("node bench", [], "bench.js", "eval_edited"),
        ("node bench", [], "benchmarked.js", None),
        ("cd app && node bench .", [], "app/main.js", None),
        ("wc -c prompt.md", ["prompt.md"], "prompt.md", None),
        ("wc -c prompt.md", ["*.md"], "prompt.md", "eval_edited"),
        ("python3 -u bench.py a.py", ["a.py"], "a.py", None),
        ("A=1 timeout 5 uv run python -X dev bench.py", ["bench.py"], "bench.py", "eval_edited"),
        ("sh -c 'true && ./bench' | wc -c", ["bench"], "bench", "eval_edited"),
    ],
)
def test_a_candidate_stays_off_the_eval_and_inside_its_paths(score, paths, edited, code):
    found = forbidden_edits([edited], Eval(score=score, paths=paths))
    assert [each.code for each in found] == ([f"improve.{code}"] if code else [])


def test_only_code_is_held_to_be_a_refactor():
    assert class_of(["README.md"]) == "docs"
    assert class_of(["skills/review/SKILL.md", "prompts/system.txt"]) == "chore"
    assert class_of(["prompts/system.txt", "prompts/load.py"]) == "refactor"


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("improve the import time of octo-cli", "import-time"),
        ("speed up Import_Time in octo-cli", "import-time"),
        ("优化 octo-cli 的启动时间", "import-time"),
        ("reduce the timeout in octo-cli", None),
        ("log the import time in octo-cli", None),
    ],
)
def test_a_request_is_an_improvement_only_if_it_asks_for_one_and_names_an_eval(text, name):
    assert eval_asked_for(text, EVALS) == name


@pytest.mark.parametrize("name", ["score", "cost", "status", "review", "启动", "p95.latency"])
def test_the_commands_own_request_is_read_as_one_whatever_the_evals_name(name):
    assert eval_asked_for(f"Improve the eval {name}", {name: EVALS["time"]}) == name


def test_options_are_laid_over_the_named_eval_and_checked():
    repo = Repo(url="/shop", evals=EVALS)
    name, chosen = choose_eval(repo, "启动时间", {"cycles": 1, "score": None})
    assert chosen.evals == {name: EVALS["import-time"].model_copy(update={"cycles": 1})}
    with pytest.raises(ConfigError, match="import-time, time"):
        choose_eval(repo, None, {})
    with pytest.raises(ConfigError, match="cycles"):
        choose_eval(repo, "time", {"cycles": 0})


def add_cycle(loop, after, *candidates):
    cycle = Cycle(at=86400, run=1, start="a", before=loop.score, after=after, candidates=candidates)
    loop.cycles.append(cycle)
    return hand_off(loop)


def test_the_handoff_carries_friction_until_it_is_resolved_and_errors_as_debt():
    loop = Loop(name="size", eval=Eval(score="x"), first=100)
    slow = Proposal(friction=[Friction(id="Slow build", what="Use the cache.")], next_step="Trim\nimports.")
    strayed = Judgement(against=forbidden_edits(["x"], loop.eval))
    add_cycle(
        loop,
        100,
        Candidate(name="1.1", proposal=slow, commit="b", alone=strayed),
        Candidate(name="1.2", proposal=Proposal(), problem=Problem(code="over_budget")),
    )
    assert loop.cycles[0].handoff.splitlines() == [
        "HANDOFF_BLOCK",
        "Cycle ID: cycle-19700102-000000",
        "Target Skill: size",
        "Verdict: DISCARD",
        "Score (Before -> After): 100 -> 100",
        "Friction Events: eval-edited, slow-build",
        "Outstanding Map Debt: It reached its spending limit.",
        "Recommended Next Step: Trim imports.",
    ]
    assert add_cycle(loop, 50, Candidate(name="2.1", proposal=Proposal(), kept=True)) == ["eval-edited"]
    assert [row.count("█") for row in chart(loop).splitlines()] == [30, 30, 15]
    assert add_cycle(loop, 50, Candidate(name="3.1", proposal=Proposal(resolved=["slow-build"]))) == [
        "slow-build"
    ]


def test_the_caps_narrow_a_cycle_and_then_end_the_loop():
    loop = Loop(name="size", eval=Eval(score="x", cycles=2, candidates=3, evaluations=3), first=1)
    add_cycle(loop, 1, Candidate(name="1.1", commit="b", alone=Judgement(), combined=Judgement()))
    assert loop.candidates_left(run=1) == 1
    add_cycle(loop, 1)
    assert (loop.candidates_left(run=1), loop.candidates_left(run=2)) == (0, 3)


@pytest.mark.parametrize(
    ("codes", "ends"),
    [
        (["service_failed", None], False),
        (["over_budget"] * 2, False),
        (["usage_limit", "login_refused"], True),
    ],
)
def test_only_a_failure_that_every_candidate_met_ends_the_loop(codes, ends):
    candidates = [Candidate(name="1.1", problem=code and Problem(code=code)) for code in codes]
    assert bool(Cycle(at=0, run=1, start="a", before=1, after=1, candidates=candidates).blocker) == ends


def test_a_red_gate_counts_against_a_candidate_although_the_base_excuses_it():
    gate = GateResult(command="make", commit="a", status=1, output="", seconds=0, excused=True)
    [found] = objections(Verification(commit="a", verdict="passed", gates=[gate]))
    assert found.code == "improve.gate_red"


def test_a_stored_record_keeps_its_leftovers_under_either_key():
    stored = Loop.model_validate({"name": "speed", "eval": {"score": "echo 1"}, "litter": ["out.txt"]})
    assert Loop.model_validate(stored.model_dump(mode="json")).leftovers == ["out.txt"]
