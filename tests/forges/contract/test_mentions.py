import time


async def test_recent_comments_tell_where_they_stand_who_may_write_and_what_was_edited(forge, repo, pull):
    start, issue = time.time() - 60, repo.add_issue("Crash", "").number
    repo.comment(issue, "bob", "One")
    repo.comment(pull.number, "eve", "Two")
    await forge.comment(issue, "Three", key="k", on_issue=True)
    repo.comment(pull.number, "bob", "Fuor")
    repo.edit_last_comment(pull.number, "Four")
    repo.review(pull.number, "bob", "", inline=[("a", 1, "On a line")])

    posts = await forge.recent_comments(start)
    found = {
        each.comment.body: (each.number, each.on_pull, each.comment.trusted, each.comment.ours)
        for each in posts
        if each.comment.written_at
    }
    assert found == {
        "One": (issue, False, True, False),
        "Two": (pull.number, True, False, False),
        "Three": (issue, False, False, True),
    }
    assert [each.comment.author for each in posts if each.comment.ours] == [await forge.login()]
    [two] = [each.comment for each in posts if each.comment.body == "Two"]
    assert two in await forge.feedback(pull.number)
    assert await forge.recent_comments(max(each.changed_at for each in posts) + 1) == []
