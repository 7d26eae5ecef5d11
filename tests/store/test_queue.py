from hypothesis import given, settings
from hypothesis import strategies as st

from bot.config import Config
from bot.runtime.admission import Claim, admit

CONFIG = Config.model_validate({"budget": {"per_user_daily": 8, "daily": 12}, "limits": {"runs": 4}})


def claim(run, repo="shop", requester="ann", usd=1, task=None):
    return Claim(run=run, task=task or run, repo=repo, requester=requester, usd=usd)


def test_a_full_repo_does_not_hold_up_another():
    starting, places = admit([claim(3), claim(4, repo="web")], [claim(1), claim(2)], {}, CONFIG)
    assert [each.run for each in starting] == [4] and places[3].reason == "slot"


def test_runs_of_one_task_go_one_after_another():
    starting, places = admit([claim(1), claim(2, task=1)], [], {}, CONFIG)
    assert [each.run for each in starting] == [1] and places[2].reason == "task"


def test_the_last_of_a_days_budget_is_a_smaller_share():
    assert admit([claim(1, usd=5)], [], {"ann": 6}, CONFIG)[0][0].usd == 2


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("xy"), st.floats(0.01, 10)), min_size=1),
    st.dictionaries(st.sampled_from("xy"), st.floats(0, 6)),
)
def test_what_starts_never_adds_up_to_more_than_a_budget(asked, spent):
    queued = [claim(number, *each) for number, each in enumerate(asked, 1)]
    starting, places = admit(queued, [], spent, CONFIG)

    assert starting and len(starting) + len(places) == len(queued) and len(starting) <= 4
    assert sum(each.usd for each in starting) + sum(spent.values()) <= 12 + 1e-6
    for person in "xy":
        assert (
            sum(each.usd for each in starting if each.requester == person) + spent.get(person, 0) <= 8 + 1e-6
        )
