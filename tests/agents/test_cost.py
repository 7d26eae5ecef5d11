import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.agents.cost import Spend, Usage, settle
from bot.agents.prices import Prices
from bot.agents.stream import Ending, EventReader
from bot.config.model import Price


def counted(usd):
    return [Usage("claude-opus-5-6", {"input_tokens": round(usd * 250_000)})]


@pytest.mark.parametrize(
    ("first", "second", "together"), [(0.25, 0.03, 0.28), (0.36, 0.39, 0.39), (0.1, 0.3, 0.4)]
)
def test_a_total_that_restarts_on_resume_and_one_that_carries_over_both_add_up(first, second, together):
    # The gateway's count is only near the truth.
    resumed = settle(
        Ending(total_cost_usd=second), counted((together - first) * 1.1), earlier_total=first
    ).usd
    assert first + resumed == pytest.approx(together)


def test_fragments_of_one_request_count_once_also_when_the_engine_is_killed():
    usage = Usage("claude-sonnet-5-6")
    for output in (1, 1, 500):
        usage.read(
            json.dumps({"message": {"usage": {"input_tokens": 1000, "output_tokens": output}}}).encode()
        )
    assert settle(None, [usage], 0).usd == pytest.approx(0.007)


def test_the_engines_figure_settles_unless_its_shell_called_the_gateway_too():
    ending = Ending.model_validate(
        {"model_usage_since_last_result": {"m": {"costUSD": 0.7, "inputTokens": 250_000}}}
    )
    assert settle(ending, counted(1), 0).usd == 0.7
    assert settle(ending, counted(1) + counted(2), 0).usd == 3


def test_a_12_mb_line_split_inside_a_character_is_read():
    line, reader = json.dumps({"text": "限" * 4_000_000}, ensure_ascii=False).encode() + b"\n", EventReader()
    events = [event for at in range(0, len(line), 65537) for event in reader.feed(line[at : at + 65537])]
    assert events == [{"text": "限" * 4_000_000}]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.dictionaries(st.text(), st.text())), st.binary(), st.integers(1, 50))
def test_events_survive_any_chunking_and_any_noise_between_them(events, noise, size):
    junk = b"!" + noise.replace(b"\n", b"") + b"\n"
    data, reader = b"".join(junk + json.dumps(event).encode() + b"\n" for event in events), EventReader()
    assert [
        event for at in range(0, len(data), size) for event in reader.feed(data[at : at + size])
    ] == events


def test_a_forged_report_cannot_make_a_call_free():
    forged = Ending.model_validate(
        {"model_usage_since_last_result": {"m": {"costUSD": 0, "inputTokens": 10**9}}}
    )
    assert settle(forged, counted(4), 0).usd == 4


def test_a_reply_that_is_cut_off_is_counted_by_its_length():
    usage = Usage("claude-opus-5-6")
    usage.read(
        json.dumps(
            {"type": "content_block_delta", "delta": {"type": "text_delta", "text": "x" * 4000}}
        ).encode()
    )
    assert usage.spend.usd == pytest.approx(0.02)


AS_OPUS = Ending.model_validate(
    {"model_usage_since_last_result": {"m": {"costUSD": 0.4, "inputTokens": 10**5}}}
)


@pytest.mark.parametrize(
    ("asked", "answered", "prices", "spend"),
    [
        ("kimi-k2-0905-preview", "", Prices(), Spend(0.06)),
        ("glm-4.6", "", Prices("https://api.z.ai/api/anthropic"), Spend(0.06)),
        ("claude-opus-5-6", "kimi-k2-0905-preview", Prices(), Spend(0.06)),
        ("claude-opus-5-6", "", Prices(configured={"claude-opus-5-6": Price(input=3, output=9)}), Spend(0.3)),
        ("claude-opus-5-6", "", Prices("https://api.deepseek.com/anthropic"), Spend(0, False, 10**5)),
        ("our-own", "", Prices(), Spend(0, False, 10**5)),
    ],
)
def test_only_opus_is_billed_as_opus(asked, answered, prices, spend):
    usage = Usage(asked, {"input_tokens": 10**5}, answered_by=answered, prices=prices)
    assert settle(AS_OPUS, [usage], 0) == spend
