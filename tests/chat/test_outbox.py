"""Replies arrive once, whatever Octo does in between."""

from tests.scripts import DONE, FIX, HONEST, REQUEST, TEST, Hold
from tests.team import until


async def test_work_goes_on_through_a_rate_limit_and_a_restart_and_the_result_arrives_once(team):
    repo, hold = team.add_repo(), Hold()
    team.model.script(FIX, TEST, hold.at(DONE))
    await team.start()
    team.say(REQUEST)
    await hold.wait()
    team.octo.fail("*", "429", times=None)
    hold.release()
    await until(lambda: team.logged("ended") and team.logged("message delayed"))
    assert repo.pulls and not team.results
    await team.stop()
    team.octo.heal()
    await team.start()

    await team.result()
    await team.hear("🏁 T1")
    await team.settle()
    assert len(team.results) == 1


async def test_answers_that_get_lost_make_no_second_thread_or_message(team):
    team.add_repo()
    team.model.script(*HONEST)
    team.octo.fail("createThread", "lost")
    team.octo.fail("sendMessage", "lost", times=2)
    team.octo.fail("edit", "not_found")
    team.octo.fail("events", "status0")
    await team.start()
    team.say(REQUEST)

    await team.hear("🏁 T1")
    await team.result()
    await team.settle()
    [thread] = team.octo.threads
    assert [each.text[0] for each in team.octo.sent if each.channel_id == thread.channel_id] == ["🏁", "✅"]


async def test_a_result_that_its_group_refuses_goes_to_the_requester(team):
    team.add_repo()
    elsewhere = team.octo.add_group(["u_ann"], with_bot=False)
    team.model.script(*HONEST)
    await team.start()
    team.say(REQUEST, channel=elsewhere)

    assert (await team.hear("is ready for review")).channel_id == "u_ann"
    await team.settle()
    assert sum("is ready for review" in each.text for each in team.octo.sent) == 1
