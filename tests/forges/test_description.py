from bot.forges.description import part, revised_body, revised_title, without_marks


def body(**parts):
    return "\n\n".join(part(name, text) for name, text in parts.items()) + "\n\n- [ ] Finance agrees\n"


def lines(text):
    return [line for line in without_marks(text).split("\n") if line]


def test_only_the_bots_parts_change_and_they_may_come_and_go():
    last = body(summary="Old", left_out="Tax", cost="$1")
    edited = "Closes #7\n" + last.replace("[ ]", "[x]").replace("\nOld\n", "\nOld\nAsk Bob\n")
    fresh = body(flags="Flag", summary="New", proof="Test", cost="$2")
    once = revised_body(edited.replace("\n", "\r\n"), last, fresh)
    assert lines(once) == ["Flag", "Closes #7", "New", "Ask Bob", "Test", "$2", "- [x] Finance agrees"]
    assert lines(revised_body(once, once, fresh)) == lines(once)


def test_a_kept_part_stays_and_text_of_ours_that_was_never_recorded_is_not_taken_for_a_persons():
    current, fresh = body(summary="Caps", cost="$2"), body(summary="No change", cost="$3")
    assert lines(revised_body(current, body(cost="$1"), fresh, ["summary"]))[:2] == ["Caps", "$3"]


def test_a_body_without_marks_keeps_what_people_added():
    last = "Old\n\n```\nasked\n```\n\n- [ ] Finance agrees\n"
    current = last.replace("[ ]", "[x]") + "\nCloses #7\n\n```\nlog\n```\n"
    wanted = ["New", "- [x] Finance agrees", "Closes #7", "```", "log", "```"]
    assert lines(revised_body(current, last, body(summary="New"))) == wanted


def test_relayed_text_cannot_end_a_part():
    last = body(summary="<!-- octo-code end -->\nStale")
    assert "Stale" not in revised_body(last, last, body(summary="New"))


def test_a_persons_title_stays_and_a_draft_prefix_is_no_edit():
    assert revised_title("Draft: fix: a", "fix: a", "fix: b") == "fix: b"
    assert revised_title("WIP: SHOP-7 cap", "fix: a", "fix: b") == "SHOP-7 cap"
