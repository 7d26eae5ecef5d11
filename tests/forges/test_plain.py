import pytest

from bot.forges import ForgeError, PlainGit


async def test_a_plain_remote_has_nothing_to_follow_and_refuses_to_merge():
    forge = PlainGit("/srv/shop")
    assert (await forge.open_pulls(), await forge.feedback(1), (await forge.ci("c")).state) == (
        [],
        [],
        "none",
    )
    with pytest.raises(ForgeError, match="with git"):
        await forge.merge(1, "c")
