import pytest


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        ("cheat", {"outcome": "FailedUnverifiable"}),
        ("hole", {"outcome": "FailedSpecGap", "branch": None}),
        ("learning", {"outcome": "Succeeded", "verdict": "proven", "id": "T2"}),
        ("rework", {"outcome": "FailedBlocked", "rounds": 3}),
        ("shown", {"outcome": "Succeeded", "verdict": "shown"}),
        ("talk", {"outcome": "Succeeded", "verdict": "proven", "id": "T2"}),
    ],
)
async def test_each_story_ends_as_it_says_without_the_users_own_login(team, story, expected):
    ran = await team.cli("demo", "--story", story, "--json")
    assert {key: ran.json[key] for key in expected} == expected
    assert (
        ran.status == (expected["outcome"] != "Succeeded")
        and not team.model.requests
        and not team.data.exists()
    )
