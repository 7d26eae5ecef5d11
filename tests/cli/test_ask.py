import signal

from handlers.demo.model import answer
from handlers.demo.sample import GATE, SAMPLE
from tests.repos import branches, changed, commit, git, make_remote, make_repo
from tests.scripts import BREAK, DONE, FIX, HONEST, TEST, Hold


async def test_with_a_folder_it_needs_no_config_and_leaves_the_checkout_alone(team):
    folder = make_repo(team.folder / "shop", {**SAMPLE, "config.yaml": "sandbox: {kind: none}\n"})
    (folder / "README.md").write_text("half written")
    team.model.script(*HONEST)
    ran = await team.cli("ask", "Cap discounts at 50%", "--repo", ".", "--gate", GATE, "--json", cwd=folder)

    result = ran.json
    assert (ran.status, result["outcome"], result["id"], result["pr_url"]) == (0, "Succeeded", "T1", None)
    assert result["commit"] == git(folder, "rev-parse", result["branch"]) and result["cost_usd"] > 0
    assert [(gate["command"], gate["passed"]) for gate in result["gates"]] == [(GATE, True)]
    assert git(folder, "status", "--short", "--branch") == "## main\n M README.md"
    assert "Writing the change" in ran.err and "/sandbox/tree" in team.prompts()[0]
    assert "# feat: cap discounts at 50%" in (await team.cli("show", "t1")).out
    assert "Succeeded" in (await team.cli("tasks")).out


async def test_a_clone_on_an_unpushed_branch_starts_from_the_remotes_default(team):
    remote = make_remote(team.folder / "shop.git", branch="dev")
    git(remote, "branch", "main")
    git(remote, "branch", "feat/cap-discounts-at-50")
    clone = team.folder / "clone"
    git(team.folder, "clone", "-q", remote, clone)
    git(clone, "remote", "set-head", "origin", "--delete")
    git(clone, "switch", "-qc", "wip")
    commit(clone, {"wip.txt": "not for anyone"})
    team.model.script(*HONEST)
    result = (await team.cli("ask", "Cap discounts at 50%", "--repo", clone, "--gate", GATE, "--json")).json

    assert result["branch"] == "feat/cap-discounts-at-50-2"
    assert changed(remote, result["branch"], "dev") == ["shop/cart.py", "tests/test_cart.py"]
    assert "into dev" in (await team.cli("show", "T1")).out


async def test_red_work_exits_with_one(team):
    remote = make_remote(team.folder / "shop.git")
    team.model.script(FIX, TEST, BREAK, *[answer("Fine.")] * 4)
    ran = await team.cli("ask", "fix the discount", "--repo", remote, "--gate", GATE)

    assert ran.status == 1 and "❌ T1 stopped" in ran.out and "octo-code ask 'retry T1'" in ran.out


async def test_ctrl_c_cancels_a_killed_terminal_frees_its_run_and_retry_goes_on(team):
    remote, first, second = make_remote(team.folder / "shop.git"), Hold(), Hold()
    team.model.script(FIX, first.at(DONE), TEST, second.at(DONE), DONE)
    process = await team.spawn("ask", "fix the discount", "--repo", remote, "--gate", GATE)
    await first.wait()
    process.send_signal(signal.SIGINT)
    assert await process.wait() == 1 and "cancelled it" in process.out.read_text()

    process = await team.spawn("ask", "retry T1")
    await second.wait()
    process.send_signal(signal.SIGKILL)
    await process.wait()
    team.model.script(TEST, DONE)
    result = (await team.cli("ask", "retry T1", "--json")).json

    outcomes = [run["outcome"] for run in (await team.task())["runs"]]
    assert outcomes[:2] == ["AbortedByHuman", "FailedBlocked"] and result["branch"] in branches(remote)
    assert "shop/cart.py" in changed(remote, result["branch"])
    assert not list(team.data.glob("runs/*")) and not list(team.data.glob("workers/*"))


async def test_it_works_beside_a_running_bot_and_without_a_sandbox_when_told(team):
    repo = team.add_repo(setup="echo made > made.txt", gates=[f"test -f made.txt && {GATE}"])
    team.model.script(*HONEST)
    await team.start()
    ran = await team.cli("ask", "cap discounts at 50% in shop", "--no-sandbox", "--json")

    assert ran.status == 0, ran.out
    assert ran.json["pr_url"] == repo.pulls[0].url and "made.txt" not in changed(
        repo.path, repo.pulls[0].head
    )
    assert str(team.data / "runs") in team.prompts()[0]


async def test_a_folder_that_is_no_repo_is_named(team):
    ran = await team.cli("ask", "fix it", "--repo", team.folder / "missing")
    assert ran.status == 1 and "missing is not a git repo" in ran.err
