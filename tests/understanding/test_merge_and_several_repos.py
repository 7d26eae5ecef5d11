import pytest

from bot.understanding import KnownRepo, is_pleasantry, understand

REPOS = [KnownRepo(name=name, url=f"https://git.test/acme/{name}") for name in ("octo-server", "octo-web")]


@pytest.mark.parametrize(
    "text", ["merge", "/merge T4", "LGTM, merge it", "please merge the PR", "合并", "可以合并了"]
)
def test_merging_is_a_command(text):
    assert understand(text, REPOS).kind == "merge"


@pytest.mark.parametrize(
    "text",
    [
        "don't merge it",
        "merge it once CI is green",
        "merge the two helpers in octo-web",
        "merged?",
        "先别合并",
    ],
)
def test_talk_of_merging_is_not(text):
    assert understand(text, REPOS).kind != "merge"


def test_repos_joined_by_and_are_all_meant_but_or_is_a_question():
    both = understand("add a last_seen field in octo-server and octo-web", REPOS)
    assert (both.kind, both.repo, both.also_in) == ("change", "octo-server", ("octo-web",))
    assert understand("fix the timeout in octo-server or octo-web", REPOS).kind == "clarify"


def test_praise_asks_for_nothing():
    assert is_pleasantry("LGTM, thanks! 🎉") and not is_pleasantry("ok, but rename it")
