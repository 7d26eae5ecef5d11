"""What the config file may say. `config.yaml.example` explains each key."""

import difflib
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

NOTHING = ("", "~", "null", "Null", "NULL")


def _matching(pattern: str, expected: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"{value!r} is not {expected}")
        return value

    return AfterValidator(check)


def _git_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.password or (parts.username and parts.scheme.startswith("http")):
        raise ValueError("take the login out of the URL; use GITHUB_TOKEN or a git credential helper")
    if url.startswith("-") or re.match(r"\w+::", url):
        raise ValueError(f"{url!r} is not a git URL or a folder")
    return url


def _without_login(url: str) -> str:
    if "@" in urlsplit(url).netloc:
        raise ValueError("take the login out of the URL; a registry's `login_env` names a variable for it")
    return url


def _postgres_url(url: str) -> str:
    if not re.match(r"postgres(ql)?(\+psycopg)?://", url):
        raise ValueError("write postgresql://USER@HOST/DATABASE, or leave it out for SQLite")
    return "postgresql+psycopg://" + url.partition("://")[2]


T = TypeVar("T")
# People write a single item without the brackets.
Many = Annotated[list[T], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]
Dollars = Annotated[PositiveFloat, BeforeValidator(lambda value: str(value).removeprefix("$"))]
Port = Annotated[int, Field(ge=1, le=65535)]
HttpUrl = Annotated[str, _matching(r"https?://[^\s/]+\S*", "a URL that starts with https:// or http://")]
OpenUrl = Annotated[HttpUrl, BeforeValidator(lambda url: _without_login(str(url)))]
Origin = Annotated[
    str, _matching(r"https?://[^\s/?#@]+/?", "a URL with no path, such as https://bot.example")
]
Target = Annotated[
    str,
    _matching(r"dm:\S{1,128}|thread:[0-9A-Za-z-]{1,64}(____\w{1,32})?", "dm:<uid> or thread:<channel id>"),
]
RepoName = Annotated[str, _matching(r"\w[\w./-]*", "a name made of letters, digits, '.', '-' and '_'")]
ToolName = Annotated[str, _matching(r"[a-z0-9_][a-z0-9_.+-]*", "a tool's name in lower case, such as node")]
ToolVersion = Annotated[str, _matching(r"[\w.*<>=!~,|()+ -]*", "a version such as 20, 3.12.* or '>=1.22'")]
Host = Annotated[str, _matching(r"[\w*.:-]+", "a host name such as example.org or *.example.org")]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        for key in data.keys() - cls.model_fields.keys():
            nearest = difflib.get_close_matches(str(key).lower(), cls.model_fields, n=1, cutoff=0)
            raise ValueError(f"unknown key {key!r}; the nearest known one is {nearest[0]!r}")
        return {key: value for key, value in data.items() if value not in NOTHING}


class Octo(Section):
    api_url: HttpUrl
    file_hosts: Many[Host] = []


class Audience(Section):
    users: Many[str] = []
    groups: Many[str] = []


class Access(Audience):
    operators: Many[str] = []


class Budget(Section):
    per_request: Dollars = 5
    per_user_daily: Dollars = 25
    daily: Dollars = 100


class Limits(Section):
    runs: PositiveInt = 3
    runs_per_repo: PositiveInt = 2
    runs_per_worker: PositiveInt | None = None
    requests_per_minute: PositiveInt = 60
    diff_lines: PositiveInt = 20_000
    minutes: PositiveFloat = 30
    turns: PositiveInt = 100
    unpriced_tokens: PositiveInt = 2_000_000
    # Longer than the engine's own ten-minute limit on one shell command.
    silence_seconds: PositiveFloat = 660
    gate_seconds: PositiveFloat = 900
    hunk_seconds: NonNegativeFloat = 60
    mutation_seconds: NonNegativeFloat = 120
    wait_hours: PositiveFloat = 72
    poll_seconds: PositiveFloat = 60
    drain_seconds: NonNegativeFloat = 60
    takeover_seconds: PositiveFloat = 30
    retention_days: PositiveFloat | None = None


class Price(Section):
    """Dollars for a million tokens. Cached ones cost as much as `input` unless it is said."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_read: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None


class Engine(Section):
    path: Path | None = None
    model: str | None = None
    models: Many[str] = []
    prices: dict[str, Price] = {}


class SandboxConfig(Section):
    kind: Literal["bubblewrap", "none"] = "bubblewrap"
    allow_hosts: Many[Host] | None = None
    read_only: Many[Path] = []
    memory_mb: PositiveInt = 8192
    processes: PositiveInt = 1024


class Tools(Section):
    mirror: OpenUrl | None = None


class Registry(Section):
    kind: Literal["npm", "pypi", "go", "maven", "cargo"]
    url: OpenUrl
    scope: Annotated[str, _matching(r"@[\w.-]+", "an npm scope in quotes, such as '@acme'")] | None = None
    name: Annotated[str, _matching(r"[\w.-]+", "a name made of letters, digits, '.', '-' and '_'")] | None = (
        None
    )
    login_env: str | None = None

    @model_validator(mode="after")
    def _keys_fit(self) -> Self:
        if self.scope and self.kind != "npm":
            raise ValueError("only an npm registry has a `scope`; remove it")
        # The value isn't repeated, since it may be the secret itself.
        if self.login_env and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", self.login_env):
            raise ValueError(
                "`login_env` is the name of a variable, such as NPM_LOGIN; put the login in that"
            )
        return self

    @property
    def is_mirror(self) -> bool:
        """Whether it takes the place of the public registry."""
        return not (self.scope or self.name)


class RoleSettings(Section):
    model: str | None = None
    turns: PositiveInt | None = None
    usd: Dollars | None = None
    prompt: str = ""
    multica: str | None = None


class ProbeSettings(RoleSettings):
    from_tier: Literal["lite", "full", "never"] = "lite"


class Agents(Section):
    planner: RoleSettings = RoleSettings()
    coder: RoleSettings = RoleSettings()
    reviewer: RoleSettings = RoleSettings()
    probe: ProbeSettings = ProbeSettings()
    qa: RoleSettings = RoleSettings()
    auditor: RoleSettings = RoleSettings()
    setup: RoleSettings = RoleSettings()
    dispatcher: RoleSettings = RoleSettings()

    @model_validator(mode="after")
    def _local_roles(self) -> Self:
        for role in {"setup", "probe"} & self.in_multica.keys():
            raise ValueError(f"the role `{role}` works in the bot's own sandbox; remove `{role}.multica`")
        if self.dispatcher.multica:
            raise ValueError("the role `dispatcher` is one call to a model; remove `dispatcher.multica`")
        return self

    @property
    def in_multica(self) -> dict[str, str]:
        """The names of multica agents, by the role that they play."""
        return {role: agent.multica for role, agent in self if agent.multica}


class Multica(Section):
    api_url: HttpUrl
    workspace: str | None = None
    web_url: HttpUrl | None = None
    track: bool = False
    poll_seconds: PositiveFloat = 10


class OctoSpec(Section):
    source: Annotated[str, AfterValidator(_git_url)] | None = None
    version: Annotated[str, _matching(r"\d+\.\d+\.\d+", "a version such as 2.0.0")] = "2.0.0"


class Identity(Section):
    name: str = "octo-code"
    email: str = "octo-code@noreply.invalid"
    sign_off: bool | None = None
    signing_key: Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())] | None = None


class Listen(Section):
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8787
    public_url: Origin | None = None

    @property
    def url(self) -> str:
        """Where a browser finds the bot."""
        host = "127.0.0.1" if self.host in ("0.0.0.0", "::") else self.host
        own = f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"
        return (self.public_url or own).removesuffix("/")

    def sign_in_url(self, token: str) -> str:
        return f"{self.url}/console/sign-in?token={token}"


class Notify(Section):
    default_dm: Target | None = None
    coordination_group: Target | None = None

    @property
    def targets(self) -> list[str]:
        return [target for target in (self.default_dm, self.coordination_group) if target]


class Reviewer(Section):
    octo: Annotated[str, _matching(r"\S{1,128}", "an Octo uid, such as u_bob")] | None = None
    forge: str | None = None


class Service(Section):
    run: str
    ready: str | None = None
    parallel: bool = False


def _service(value: Any) -> Any:
    return {"run": value} if isinstance(value, str) else value


class Eval(Section):
    score: Annotated[str, _matching(r"(?s)\s*\S.*", "a command that prints a number")]
    lower_is_better: bool = False
    paths: Many[str] = []
    aliases: Many[str] = []
    cycles: Annotated[int, Field(ge=1, le=50)] = 3
    candidates: Annotated[int, Field(ge=1, le=8)] = 2
    evaluations: PositiveInt = 20


class Repo(Section):
    url: Annotated[str, AfterValidator(_git_url)]
    forge: Literal["github", "gitlab", "gitea", "forgejo", "git"] | None = None
    api_url: HttpUrl | None = None
    base: str | None = None
    branch_prefix: Annotated[str, _matching(r"(\w[\w-]*/)*(\w[\w-]*)?", "a prefix such as bot/")] = ""
    aliases: Many[str] = []
    default_in: Many[str] = []
    access: Audience | None = None
    reviewers: Many[Reviewer] = []
    people: Many[Reviewer] = []
    mentions: bool | None = None
    tools: dict[ToolName, ToolVersion] = {}
    setup: Many[str] | None = None
    gates: Many[str] = []
    env: dict[str, str] = {}
    services: Many[Annotated[Service, BeforeValidator(_service)]] = []
    forward: dict[str, Port] = {}
    allow_hosts: Many[Host] = []
    e2e: Many[str] = []
    junit: Many[str] = []
    protected: Many[str] = []
    octospec: bool = True
    learnings: Literal["rules", "pending"] = "rules"
    evals: dict[RepoName, Eval] = {}


class Config(Section):
    database_url: Annotated[str, AfterValidator(_postgres_url)] | None = None
    octo: Octo | None = None
    access: Access | None = None
    repos: dict[RepoName, Repo] = {}
    budget: Budget = Budget()
    limits: Limits = Limits()
    engine: Engine = Engine()
    agents: Agents = Agents()
    multica: Multica | None = None
    sandbox: SandboxConfig = SandboxConfig()
    tools: Tools = Tools()
    registries: Many[Registry] = []
    octospec: OctoSpec = OctoSpec()
    identity: Identity = Identity()
    listen: Listen = Listen()
    notify: Notify = Notify()

    @model_validator(mode="after")
    def _one_repo_a_name(self) -> Self:
        owners: dict[str, str] = {}
        for name, repo in self.repos.items():
            for word in (name, *repo.aliases, *repo.default_in):
                if (owner := owners.setdefault(word.casefold(), name)) != name:
                    raise ValueError(f"{word!r} points to both {owner} and {name}; keep it for one of them")
        return self

    @model_validator(mode="after")
    def _one_mirror_a_kind(self) -> Self:
        kinds = [each.kind for each in self.registries if each.is_mirror]
        for kind in (kind for kind in kinds if kinds.count(kind) > 1):
            raise ValueError(f"two registries replace the public {kind} one; give one a `name` or a `scope`")
        return self

    @model_validator(mode="after")
    def _multica_is_named(self) -> Self:
        for role in [] if self.multica else self.agents.in_multica:
            raise ValueError(f"agents.{role}.multica needs a server; add `multica: {{api_url: …}}`")
        return self

    @property
    def has_agent_server(self) -> bool:
        """Whether a server is named whose agents can play roles without the engine's login."""
        return self.multica is not None

    def without_agent_server(self) -> Self:
        """Copy the config, with every role played in the bot's own sandbox."""
        local = {role: each.model_copy(update={"multica": None}) for role, each in self.agents}
        return self.model_copy(update={"agents": self.agents.model_copy(update=local), "multica": None})

    def default_repo(self, *channels: str | None) -> str | None:
        """The default repo of the first of `channels` that has one."""
        defaults = {channel: name for name, repo in self.repos.items() for channel in repo.default_in}
        return next((defaults[channel] for channel in channels if channel in defaults), None)
