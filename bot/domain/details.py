"""What the dispatcher may say about a new change, and the checks on that."""

import re
import unicodedata
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from bot.config import Config
from bot.domain.options import TaskOptions
from bot.domain.problems import Stop
from bot.domain.slug import Slug

MAX_TITLE = 60
PULL_REQUEST = re.compile(r"\b(?:pr|mr|(?:pull|merge) request)(?![a-z])|合并请求", re.ASCII | re.IGNORECASE)
ChangeType = Literal["feat", "fix", "docs", "refactor", "test", "chore", "perf"]
Title = Annotated[
    str,
    Field(description="What is asked, in under 60 characters of the person's language."),
    AfterValidator(lambda text: " ".join(text.split())[:MAX_TITLE]),
]
Base = Annotated[str, Field(description="The branch to work on, only if the person names one.")]
ModelName = Annotated[str, Field(description="The model to use, only if the person asks for one.")]


class Details(BaseModel):
    title: Title = ""
    slug: str = Field("", description="Two to five English words for the branch, such as cap-discounts.")
    change_type: ChangeType = "feat"
    base: Base = ""
    model: ModelName = ""
    plan_first: bool = Field(False, description="True if they want a plan, or to see it before any code.")
    no_test: bool = Field(False, description="True only if they say that no test is needed.")

    def options(self, model: str | None) -> TaskOptions:
        slug = Slug.of(self.slug) if self.slug else None
        wishes = {"plan_first": self.plan_first, "no_test": self.no_test}
        return TaskOptions(slug=slug, base=self.base or None, model=model).model_copy(update=wishes)


def allowed_model(config: Config, name: str) -> str | None:
    """Find the model among those that a request may choose. None if none was asked for."""
    allowed = {each.casefold(): each for each in config.engine.models}
    if name and name.casefold() not in allowed:
        raise Stop("talk.model_not_allowed", name=name[:MAX_TITLE], allowed=config.engine.models)
    return allowed.get(name.casefold())


def require_named(words: str, *, base: str | None = None, pull: int | None = None) -> None:
    """Refuse a branch or a pull request that these words don't name."""
    words = unicodedata.normalize("NFKC", words)
    if base and not names_branch(words, base):
        raise Stop("talk.name_the_branch")
    as_pull = rf"(?:(?:{PULL_REQUEST.pattern}) ?[#!]?|[#!]|/(?:pulls?|merge_requests)/){pull}(?!\d)"
    if pull and not re.search(rf"{as_pull}|(?<!\d){pull} ?号", words, PULL_REQUEST.flags):
        raise Stop("talk.name_the_pull")


def names_branch(words: str, branch: str) -> bool:
    return re.search(rf"(?<![\w/.-]){re.escape(branch)}(?![\w/-]|\.\w)", words, re.ASCII) is not None
