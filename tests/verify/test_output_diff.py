import pytest

from bot.verify.output_diff import real_difference


@pytest.mark.parametrize(
    ("before", "again", "after", "changed"),
    [
        ("at 10:00:01 Total", "at 10:00:03 Total", "at 10:00:02 Total", []),
        (
            "at 10:00:01 Total",
            "at 10:00:03 Total",
            "at 10:00:02 Sum",
            ["-at 10:00:… Total", "+at 10:00:02 Sum"],
        ),
        ("pid 7\nTotal", "pid 91\nTotal", "pid 8\nSum", ["-Total", "+Sum"]),
        ("a\nb\nc", "c\na\nb", "b\nc\na", []),
        ("a\nb", "a\nb", "b\na", ["+b", "-b"]),
        ("done\nretrying", "done", "done", []),
        ("", "", "started", ["+started"]),
    ],
)
def test_only_what_the_change_causes_is_a_difference(before, again, after, changed):
    lines = real_difference(before, again, after).splitlines()
    assert [line for line in lines if line[0] in "+-"] == changed
