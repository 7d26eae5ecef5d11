import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, ValidationError

from bot.domain.slug import Slug

repeatable = settings(derandomize=True, deadline=None, database=None)
SHAPE = r"[a-z0-9][a-z0-9-]{0,47}"
any_text = st.text(st.characters(exclude_categories=()), max_size=200)


@pytest.mark.parametrize("text", ["", "-a", "a\n", "A", "a b", "a/b", "..", "a_b", "限流", "１", "a" * 49])
def test_anything_but_a_whole_slug_is_refused(text):
    with pytest.raises(ValueError, match="lower-case"):
        Slug(text)


@pytest.mark.parametrize(
    ("text", "slug"),
    [
        ("Add per-user rate limiting!", "add-per-user-rate-limiting"),
        ("加个限流", "jia-ge-xian-liu"),
        ("../../$(rm -rf)", "rm-rf"),
        ("seventeen " * 9, "seventeen-seventeen-seventeen-seventeen"),
        ("x" * 100, "x" * 48),
    ],
)
def test_text_becomes_readable_words(text, slug):
    assert Slug.of(text) == slug


def test_texts_without_words_get_distinct_hashes():
    assert Slug.of("") == "e3b0c442"
    assert Slug.of("🎉") != Slug.of("🚀")


@repeatable
@given(any_text)
def test_any_text_gives_a_slug_that_derives_to_itself(text):
    slug = Slug.of(text)
    assert re.fullmatch(SHAPE, slug)
    assert Slug.of(slug) == slug


@repeatable
@given(st.from_regex(SHAPE, fullmatch=True), st.integers(1, 12))
def test_repeats_stay_distinct_and_bounded(text, count):
    taken = set()
    for _ in range(count):
        taken.add(Slug(text).unique(taken))
    assert len(taken) == count
    assert all(isinstance(slug, Slug) and re.fullmatch(SHAPE, slug) for slug in taken)


def test_repeats_are_numbered_from_two():
    assert Slug("fix").unique([]) == "fix"
    assert Slug("fix").unique(["fix"]) == "fix-2"
    assert Slug("fix").unique(["fix", "fix-2"]) == "fix-3"


def test_a_model_field_checks_and_keeps_the_type():
    class Task(BaseModel):
        slug: Slug

    assert isinstance(Task.model_validate_json(Task(slug="a-1").model_dump_json()).slug, Slug)
    with pytest.raises(ValidationError):
        Task(slug="a\n")
