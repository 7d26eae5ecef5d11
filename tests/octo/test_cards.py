import pytest

from bot.domain.chat import Button, Channel, Person
from bot.octo import OctoClient, OctoError, event_key, read_click, read_message
from bot.octo.cards import takes_clicks

BUTTONS = [Button(id=name, title=name.title(), data={"do": name}) for name in ("approve", "reject")]
DM = Channel(id="u_ann", type=1)
new_only = pytest.mark.parametrize("octo", ["new"], indirect=True)


async def send(octo, client, text="Run this plan?", channel=DM, **options):
    octo.cards = True
    await client.send_card(channel, text, BUTTONS, key="plan-1", **options)
    return octo.sent[-1]


async def test_cards_are_noticed_within_minutes_and_never_on_an_old_server(octo, http):
    now = 0
    client = OctoClient(octo.url, octo.token, http, clock=lambda: now)
    assert not await client.has_cards()
    octo.cards = True
    assert not await client.has_cards()
    now = 301
    assert await client.has_cards() is (octo.mode == "new")


@new_only
async def test_an_outage_is_not_remembered_as_having_no_cards(octo, client):
    octo.cards = True
    octo.fail("cardProfile", "503")
    with pytest.raises(OctoError):
        await client.has_cards()
    assert await client.has_cards()


@pytest.mark.parametrize("change", [{"profiles": ["octo/v1"]}, {"config": {"interaction_enabled": False}}])
def test_cards_for_display_only_do_not_count(change):
    profile = {"enabled": True, "profiles": ["octo/v2"]}
    assert (takes_clicks(profile), takes_clicks(profile | change)) == (True, False)


@new_only
async def test_a_card_is_sent_found_and_closed(octo, client):
    card = await send(octo, client, mention=Person(uid="u_ann", name="Ann"))
    assert (card.text, card.buttons, card.mentions) == ("Run this plan?", ["Approve", "Reject"], ["u_ann"])
    assert await client.find_sent(DM, "plan-1", await client.register()) == card.id
    await client.close_card(DM, card.id, "Approved")
    assert (card.text, card.buttons) == ("Approved", [])


@new_only
@pytest.mark.parametrize(
    "odd", ["[a](src/a.py)", "![a](a.png)", "[a]\n\n[a]: #top", "<ftp://a>", "<a@b.test>"]
)
async def test_a_link_that_would_spoil_the_card_stays_as_text(octo, client, odd):
    good = "[PR](https://git.example/pull/1)"
    card = await send(octo, client, f"{good} {odd}")
    assert card.text.startswith(good)
    assert card.text.replace("\u200b", "") == f"{good} {odd}"


@new_only
@pytest.mark.parametrize("in_thread", [True, False])
async def test_a_click_says_who_pressed_what_and_where(octo, client, in_thread):
    channel = Channel(id=octo.add_thread("Plan"), type=5) if in_thread else DM
    card = await send(octo, client, channel=channel)
    octo.click("u_ann", card, "Reject")
    [event] = await client.events(wait=0)
    click = read_click(event)
    assert (click.message_id, click.sender, click.channel) == (card.id, "u_ann", channel)
    assert (click.data, click.at) == ({"do": "reject"}, event["event_data"]["acted_at"])
    assert read_message(event, await client.register()) is None


@new_only
async def test_only_the_same_person_on_the_same_button_has_the_same_key(octo, client):
    card, other = await send(octo, client), await send(octo, client)
    presses = [("u_ann", card, "Approve"), ("u_bob", card, "Approve"), ("u_ann", card, "Reject")]
    keys = [event_key(octo.click(*press)) for press in [*presses, ("u_ann", other, "Approve"), presses[0]]]
    assert keys[0] == keys[-1]
    assert len(set(keys)) == 4


@new_only
@pytest.mark.parametrize("field", ["message_id", "operator_uid", "acted_at", "channel_id"])
async def test_an_incomplete_click_is_none(octo, client, field):
    event = octo.click("u_ann", await send(octo, client, channel=Channel(id=octo.group, type=2)), "Approve")
    del event["event_data"][field]
    assert (read_click(event), event_key(event)) == (None, None)
