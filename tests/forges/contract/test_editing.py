import pytest

from bot.forges import ForgeError
from bot.forges.description import bare_title


async def test_the_title_and_the_draft_state_change_apart_and_leave_the_text(forge, pull):
    for _ in range(2):
        assert (await forge.set_draft(pull.number, True)).draft
    retitled = await forge.retitle(pull.number, "Add  it\nnow")
    assert (bare_title(retitled.title), retitled.draft) == ("Add it now", True)
    with pytest.raises(ForgeError):
        await forge.merge(pull.number, pull.head)
    ready = await forge.set_draft(pull.number, False)
    assert (ready.title, ready.draft, ready.body) == ("Add it now", False, "Why")
    assert not (await forge.retitle(pull.number, "WIP: Draft: a counter")).draft


async def test_closing_and_reopening_are_safe_to_repeat(forge, repo, pull):
    for is_open in (False, False, True, True):
        now = await forge.set_open(pull.number, is_open)
        assert now.state == repo.pulls[0].state == ("open" if is_open else "closed")
    assert (now.title, now.body) == ("Add a", "Why")


async def test_failed_checks_are_started_again_once_where_the_forge_can(host, forge, repo, pull):
    repo.set_ci(pull.head, "green", name="lint")
    repo.set_ci(pull.head, "red")
    failures = (await forge.ci(pull.head)).failures
    if host.line:
        assert await forge.rerun(pull.head, failures) == []
        host.line.reruns = []
        assert await forge.rerun(pull.head, failures) == ["test"] and host.line.reruns == [7]
    else:
        host.fail("rerun", "lost")
        assert await forge.rerun(pull.head, failures) == ["test"]
        ci = await forge.ci(pull.head)
        assert (ci.state, ci.unfinished) == ("pending", ["test"])
