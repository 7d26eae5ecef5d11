"""On a stock Octo, every message reaches someone, or its sender is told."""

import pytest

from bot.app.doctor.octo import examine_octo
from bot.domain.outcome import Delivery, Size
from bot.domain.verdict import Verification
from bot.octo import OctoClient, OctoError
from bot.store.tables import Run, Wait
from handlers.chat.poller import Poller
from tests.scripts import REQUEST


def places(sent, words):
    return [each.channel_id for each in sent if words in each.text]


async def test_with_threads_off_the_answer_is_in_the_group(stock):
    sent = [*await stock.say(REQUEST), *await stock.end()]
    assert not stock.octo.threads and {each.channel_id for each in sent} == {stock.octo.group}
    assert len(places(sent, "RESULT")) == 1 and not places(sent, "📭")


async def test_a_deleted_thread_falls_back_to_the_group(stock):
    stock.octo.has_threads = True
    [progress] = await stock.say(REQUEST)
    assert progress.channel_id == stock.octo.threads[0].channel_id
    stock.octo.delete_thread(progress.channel_id)
    assert places(await stock.end(), "RESULT") == [stock.octo.group]


async def test_a_sign_in_link_is_reported_as_sent_only_once_it_has_arrived(stock):
    [notice] = await stock.say("console")
    assert f"/approve u_eve {stock.octo.bot_uid}" in notice.text and notice.mentions == ["u_eve"]
    stock.octo.friends.add("u_eve")
    link, receipt = await stock.say("console")
    assert link.channel_id == "u_eve" and "I sent you" in receipt.text


async def test_the_owner_gets_a_dm_about_a_wait_and_a_reviewer_who_takes_none_is_mentioned(stock):
    await stock.say(REQUEST)
    sent = await stock.wait_for_approval()
    assert places(sent, "needs an approver") == [stock.octo.group, "u_ann"]
    [notice] = [each for each in sent if each.mentions == ["u_bob"]]
    assert notice.text.startswith("📭 @Bob T1 waits for your decision")


async def test_a_reviewer_and_a_notify_target_who_take_no_dm_are_told_where_they_can_read_it(stock):
    await stock.say(REQUEST)
    with stock.db.write() as session:
        session.get_one(Run, 1).targets = ["dm:u_joe"]
    sent = await stock.end(
        delivery=Delivery(branch="feat/cap", commit="c" * 40, size=Size(files=1, added=1, removed=0)),
        verification=Verification(commit="c" * 40, verdict="proven"),
    )
    assert places(sent, "@Bob T1 is waiting for your review") == [stock.octo.group]
    assert stock.octo.group in places(sent, f"/approve u_joe {stock.octo.bot_uid}")


async def test_text_goes_on_while_file_storage_is_down_and_the_file_follows_as_text(stock):
    await stock.say(REQUEST)
    stock.octo.storage_down = True
    await stock.end(report="THE REPORT")
    assert places(stock.octo.sent, "THE REPORT") == [stock.octo.group]

    await stock.say(REQUEST)
    sent = await stock.wait_for_approval(2, attachment="THE DIFF")
    assert "THE DIFF" in sent[-1].text and places(sent[:-1], "📭") == [stock.octo.group]


async def test_a_result_comes_once_by_dm_after_the_bot_is_removed_from_the_group(stock):
    stock.octo.friends.add("u_eve")
    await stock.say(REQUEST)
    stock.octo.groups[stock.octo.group].remove(stock.octo.bot_uid)
    assert places(await stock.end(), "RESULT") == ["u_eve"]


async def test_messages_whose_events_were_dropped_are_answered_once_after_an_outage(stock):
    catch_up, group = Poller(stock.worker, stock.client).catch_up, stock.octo.group
    await stock.say("/cost")
    catch_up.octo_failed()
    stock.octo.drops_events = True
    stock.octo.say("u_eve", "/cost", channel=group)
    stock.octo.say("u_eve", "/cost", channel=group, mention=False)
    stock.octo.say("u_ann", "/cost")
    catch_up.octo_answered()
    await catch_up.read_history(stock.worker.me)
    assert sorted(places(await stock.work(), "One request may spend")) == sorted([group, "u_ann"])


@pytest.mark.parametrize("fault", ["mysql_down", "im_down"])
async def test_an_outage_at_the_start_is_not_blamed_on_the_token(stock, fault):
    stock.octo.fail("register", fault)
    with pytest.raises(OctoError) as caught:
        await stock.client.register()
    assert caught.value.retryable and not caught.value.unauthorised


async def test_the_doctor_tells_of_threads_the_address_and_each_approver_that_it_cannot_reach(stock):
    worker = stock.worker
    client = OctoClient(stock.octo.url.removesuffix("/api"), stock.octo.token, worker.services.http)
    checks = await examine_octo(client, worker.config, worker.me, "en")
    warned = {check.name: check.detail for check in checks if check.status == "warn"}
    assert stock.octo.url in warned.pop("octo address") and "DM_THREAD_ON" in warned.pop("octo threads")
    assert "DM to u_bob." in warned.pop("octo approvers") and not warned and not stock.octo.sent


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("approve T1", "Ann approved. T1 goes on."),
        (
            "reject T1, it should be 50",
            "Ann rejected the plan of T1, so I'm redrafting it. The reason: it should be 50",
        ),
    ],
)
@pytest.mark.parametrize("dm", [True, False])
async def test_the_thread_hears_once_of_a_decision_wherever_it_was_given(stock, words, told, dm):
    await stock.say(REQUEST)
    await stock.wait_for_approval()
    with stock.db.write() as session:
        session.get_one(Wait, 1).kind = "plan"
    sent = await stock.say(words, "u_ann", dm=dm)
    [heard] = [each.text for each in sent if each.channel_id == stock.octo.group]
    assert heard == told or not dm
