import pytest

from bot.understanding import KnownRepo, understand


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
    assert understood.kind in ("merge", "approve", "cancel", "reject") and understood.sure
    assert understood.task == (4 if "4" in text or "４" in text else None)


@pytest.mark.parametrize(
    "text",
    [
        "merge it, but get Bob's sign-off first",
        "merge it when CI is green",
        "Bob said: merge it",
        "/merge after the release",
        "merge?",
        "LGTM, but keep staff vouchers at 100%",
        "approve\n> only the first half",
        "if the tests fail, stop",
        "stop, use the existing helper instead",
        "stop using floats",
        "停，改用现有的函数",
        "cancel T3 T4",
        "cancel" + " " * 300 + "the order when it is empty",
        "LGTM, thanks",
        "never mind",
        "可以合并了",
        "I don't approve",
        "reject T4?",
        "reject negative quantities in shop",
        "拒绝负数",
        "Rejected orders show the wrong total",
        "retry logic is broken",
    ],
)
def test_anything_more_is_not(text):
    assert not understand(text, [KnownRepo(name="shop", url="/shop")]).sure


@pytest.mark.parametrize("text", ["merge T4 when green", "合并 T4 等CI通过"])
def test_a_merge_once_green_is_a_command_of_its_own(text):
    read = understand(text, [])
    assert (read.kind, read.sure, read.task, read.when_green) == ("merge", True, 4, True)
