from bot.forges import LineNote


async def test_a_review_is_posted_once_on_its_lines_with_no_verdict(host, forge, repo):
    number = repo.add_pull("feat/a", "Add a", "bob").number
    notes = [LineNote(path="a", line=1, text="Why a?")]
    host.fail("review", "lost")
    for client in (forge, host.connect()):
        await client.review(number, repo.tip("feat/a"), "It has no test.", notes, key="T1")
    said = await forge.feedback(number)
    assert sorted((each.body, each.path, each.line) for each in said) == [
        ("It has no test.", None, None),
        ("Why a?", "a", 1),
    ]
    assert all(each.ours and not each.verdict for each in said)


async def test_a_note_on_a_line_that_the_forge_does_not_show_is_not_lost(forge, pull):
    await forge.review(pull.number, pull.head, "Hm.", [LineNote(path="a", line=99, text="Too far")], key="T1")
    [said] = [each for each in await forge.feedback(pull.number) if "Too far" in each.body]
    assert "`a:99`" in said.body or (said.path, said.line) == ("a", 99)
