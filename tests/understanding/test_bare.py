import pytest

from bot.understanding import understand


@pytest.mark.parametrize(
    "text",
    [
        *(
            "merge",
            "Merge it.",
            "@octo-code  /merge T4",
            "T4: approve",
            "ａｐｐｒｏｖｅ　Ｔ４",
            "`cancel T4`",
        ),
        *(
            "please cancel",
            "stop!",
            "同意",
            "请合并 T4",
            "取消吧",
            "reject, it should be 50",
            "驳回 T4 太大了",
        ),
    ],
)
def test_the_command_with_a_task_and_a_please_is_bare(text):
    understood = understand(text, [])
    assert understood.kind in ("merge", "approve", "cancel", "reject") and understood.bare
    assert understood.task == (4 if "4" in text or "４" in text else None)


@pytest.mark.parametrize(
    ("text", "says_more"),
    [
        ("merge it, but get Bob's sign-off first", True),
        ("Bob said: merge it", True),
        ("/merge after the release", True),
        ("LGTM, but keep staff vouchers at 100%", True),
        ("approve\n> only the first half", False),
        ("if the tests fail, stop", True),
        ("stop, use the existing helper instead", True),
        ("stop using floats", True),
        ("停，改用现有的函数", True),
        ("cancel T3 T4", True),
        ("LGTM, thanks", False),
        ("never mind", False),
        ("可以合并了", False),
        ("I don't approve", False),
    ],
)
def test_anything_more_is_not(text, says_more):
    understood = understand(text, [])
    assert not (understood.bare and understood.kind in ("merge", "approve", "cancel", "reject"))
    assert understood.says_more == says_more
