"""Bases, repos and records that change under a task."""

import subprocess

from handlers.demo.sample import CART, SAMPLE, TESTS
from tests.repos import branches, changed, git, push_to
from tests.scripts import DONE, FIX, REQUEST, TEST, Hold, cap_at
from tests.team import until


async def test_a_pull_request_follows_its_base_and_its_repos_key_but_no_namesake_elsewhere(team):
    repo = team.add_repo(files=SAMPLE | {".github/dco.yml": "require: {}\n"})
    push_to(repo.path, "main", {"customers.csv": "purged\n"})
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", team.folder / "key"], check=True)
    team.config["identity"] = {"signing_key": str(team.folder / "key")}
    repo.rules = [{"type": "required_signatures"}]
    pull, thread = await team.open_pull(repo)
    assert "BEGIN SSH SIGNATURE" in git(repo.path, "cat-file", "commit", pull.head)
    author, signed_off = git(
        repo.path, "log", "-1", "--format=%ae%n%(trailers:key=Signed-off-by)", pull.head
    ).split("\n")
    assert "+octo-code-bot@" in author and author in signed_off

    team.say("merge", channel=thread, age=60)
    await team.hear("has changed since you wrote that")
    git(repo.path, "update-ref", "refs/heads/main", "main~1")
    team.say("merge", channel=thread)
    assert "would bring them back" in (await team.result(2)).text

    await team.stop()
    git(repo.path, "branch", "develop", "main")
    team.config["repos"] = {"store": team.config["repos"]["shop"] | {"aliases": ["shop"], "base": "develop"}}
    await team.start()
    team.model.script(cap_at(50, 60), DONE)
    team.say("also make it 60%", channel=thread)
    assert "moved this task's changes onto `develop`" in (await team.result(3)).text
    assert pull.base == "develop" and changed(repo.path, pull.head, "develop") == [CART, TESTS]
    assert git(repo.path, "rev-parse", f"{pull.head}^") == repo.tip("develop")

    repo.has_queue = True
    team.say("merge", channel=thread)
    assert "is not merged yet" in (await team.hear("joined the merge queue")).text and repo.queue == [1]

    await team.stop()
    moved = team.add_repo("moved")
    team.config["repos"] = {"store": team.config["repos"]["moved"]}
    push_to(moved.path, "notes", {"NOTES.md": "mine\n"}, start="main")
    moved.merge(moved.add_pull("notes", "Bob's notes", "bob").number)
    await team.start()
    await team.hear(f"I no longer follow {pull.url}")
    assert not any("is merged" in each.text for each in team.octo.sent)


async def test_kept_work_outlives_a_purged_base_and_a_restored_backup_finds_its_pull_request(team):
    repo, hold = team.add_repo(), Hold()
    push_to(repo.path, "main", {"customers.csv": "purged\n"})
    team.model.script(FIX, TEST, DONE)
    team.model.script(hold.at(team.model.default_replies["reviewer"]), role="reviewer")
    await team.start()
    team.say(REQUEST)
    await hold.wait()
    team.say("cancel T1")
    await team.result()
    await team.stop()
    git(repo.path, "update-ref", "refs/heads/main", "main~1")
    git(repo.path, "branch", "-m", "main", "trunk")
    await team.wipe(team.data / "mirrors")

    hold = Hold()
    team.model.script(hold.at(team.model.default_replies["reviewer"]), role="reviewer")
    await team.start()
    team.say("retry T1")
    await hold.wait()
    assert (await team.cli("backup", team.folder / "busy.db")).status == 0
    hold.release()
    assert (await team.result(2)).text.startswith("✅")
    [pull] = repo.pulls
    assert pull.base == "trunk" and changed(repo.path, pull.head, "trunk") == [CART, TESTS]

    await team.stop()
    tip = push_to(repo.path, pull.head, {"NOTES.md": "mine\n"})
    await team.wipe(team.data)
    assert (await team.cli("restore", team.folder / "busy.db")).status == 0
    await team.start()
    # Octo may drop the result as a repeat of the one that was sent before the restore.
    await until(lambda: tip in pull.body)
    assert repo.pulls == [pull] and repo.tip(pull.head) == tip and branches(repo.path) == [pull.head, "trunk"]


async def test_a_teammates_commit_is_not_squashed_when_the_base_is_replaced(team):
    repo = team.add_repo()
    push_to(repo.path, "main", {"customers.csv": "purged\n"})
    pull, thread = await team.open_pull(repo)
    await team.stop()
    theirs = push_to(repo.path, pull.head, {"NOTES.md": "mine\n"})
    git(repo.path, "update-ref", "refs/heads/main", "main~1")
    team.say("also make it 60%", channel=thread)
    await team.start()

    await team.hear("Rebase its branch first")
    assert repo.tip(pull.head) == theirs
