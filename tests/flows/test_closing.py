"""What is said of a merge that a cancel came too late for."""

from types import SimpleNamespace

import pytest

import prompts
from bot.change.closing import close_out_without_qa
from bot.config import Config, Repo
from bot.domain.problems import Problem


@pytest.mark.parametrize(
    ("e2e", "headline"), [([], "✅ T1 is merged"), (["true"], "❌ T1 is merged, but its QA did not finish")]
)
async def test_a_cancel_after_the_merge_blames_no_qa(e2e, headline):
    task, remarks = SimpleNamespace(name="T1", kind="change", own_repo=Repo(url="shop", e2e=e2e)), []
    run = SimpleNamespace(
        task=task,
        config=Config(),
        remark=lambda code, **facts: remarks.append(Problem(code=code, facts=facts).text()),
    )
    result = await close_out_without_qa(run, Problem(code="cancelled", facts={"by": "Ann"}))

    pull = SimpleNamespace(merge_commit=None, url="", rounds=0)
    facts = {"task": task, "result": result, "pull": pull, "remarks": remarks, "who": "", "by_role": {}}
    told = prompts.say("results.closed_out", "en", **facts)
    assert told.splitlines()[0] == headline and "Ann cancelled when it was already merged" in told
