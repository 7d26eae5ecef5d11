"""The operator's model login: where it comes from, and whether it works."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from bot.config.logs import redact
from bot.domain.problems import Stop

KEY, TOKEN, BASE_URL = "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"
CUSTOM_HEADERS = "ANTHROPIC_CUSTOM_HEADERS"
MIN_SECRET = 16
MODEL_SETTINGS = (
    "ANTHROPIC_MODEL",
    *(f"ANTHROPIC_DEFAULT_{name}_MODEL" for name in ("OPUS", "SONNET", "HAIKU")),
)
CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": "Amazon Bedrock",
    "CLAUDE_CODE_USE_VERTEX": "Google Vertex AI",
    "CLAUDE_CODE_USE_FOUNDRY": "Microsoft Foundry",
}
HOLDS_SECONDS = 3600


@dataclass
class Login:
    base_url: str = "https://api.anthropic.com"
    key: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    models: dict[str, str] = field(default_factory=dict)
    # A kind of login that Claude Code knows and the gateway can't carry.
    unsupported: str | None = None
    custom_headers: dict[str, str] = field(default_factory=dict, repr=False)
    # How the server took the latest real call. None: there has been none.
    accepted: bool | None = None
    # The models that the server has refused, and until when they are not asked for again.
    lacking: dict[str, float] = field(default_factory=dict)
    _good_until: float = 0

    @property
    def headers(self) -> dict[str, str]:
        headers = {"x-api-key": self.key} if self.key else {}
        headers |= {"authorization": f"Bearer {self.token}"} if self.token else {}
        return headers | self.custom_headers

    @property
    def secrets(self) -> list[str]:
        """List the values to hide in logs.

        A short header value is a name such as "production", and hiding it would garble ordinary words.
        """
        words = [word for value in self.custom_headers.values() for word in value.split()]
        return [*filter(None, [self.key, self.token]), *(word for word in words if len(word) >= MIN_SECRET)]

    def require(self) -> None:
        if not self.headers:
            raise (
                Stop("login_unsupported", kind=self.unsupported)
                if self.unsupported
                else Stop("login_missing")
            )

    def forget(self) -> None:
        self._good_until = 0

    def refuse(self) -> None:
        self.accepted = False
        self.forget()

    async def check(self, http: httpx.AsyncClient) -> None:
        """Stop unless the login works. It counts tokens, which is free and needs the same login as a call."""
        self.require()
        if time.monotonic() < self._good_until:
            return
        body = {"model": "claude-haiku-4-5", "messages": [{"role": "user", "content": "ping"}]}
        headers = {**self.headers, "anthropic-version": "2023-06-01"}
        try:
            reply = await http.post(f"{self.base_url}/v1/messages/count_tokens", json=body, headers=headers)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Stop("model_unreachable", detail=redact(str(error)) or type(error).__name__) from None
        # Nothing else is about the login: relays often lack this route, or this model.
        if reply.status_code == 401:
            raise Stop("login_refused")
        self._good_until = time.monotonic() + HOLDS_SECONDS


def find_login(environ: Mapping[str, str]) -> Login:
    """Find the login in the environment, or else in the `env` block of Claude Code's user settings."""
    folder = Path(environ.get("CLAUDE_CONFIG_DIR") or Path(environ.get("HOME", "~"), ".claude")).expanduser()
    try:
        settings = dict(json.loads((folder / "settings.json").read_bytes()))
        saved = {name: str(value) for name, value in dict(settings.get("env", {})).items()}
        unreadable = None
    except FileNotFoundError:
        settings, saved, unreadable = {}, {}, None
    except (OSError, ValueError, TypeError):
        settings, saved, unreadable = {}, {}, "a ~/.claude/settings.json that is not valid JSON"
    given = {name: value.strip() for name, value in environ.items() if value.strip()}
    merged = saved | given
    # Both from one place, so that a saved token never travels with a key meant for another server.
    source = given if given.keys() & {KEY, TOKEN} else saved
    others = [name for variable, name in CLOUDS.items() if merged.get(variable, "0") != "0"]
    if "CLAUDE_CODE_OAUTH_TOKEN" in merged or (folder / ".credentials.json").exists():
        others.append("a Claude subscription (OAuth)")
    if "apiKeyHelper" in settings:
        others.append("apiKeyHelper")
    return Login(
        base_url=merged.get(BASE_URL, Login.base_url).rstrip("/"),
        key=source.get(KEY),
        token=source.get(TOKEN),
        models={name: merged[name] for name in MODEL_SETTINGS if name in merged},
        custom_headers=_headers(given.get(CUSTOM_HEADERS) or source.get(CUSTOM_HEADERS, "")),
        unsupported=others[0] if others else unreadable,
    )


def _headers(text: str) -> dict[str, str]:
    """Read custom headers, one `Name: value` a line, as Claude Code does."""
    pairs = (line.partition(":") for line in text.splitlines())
    return {name.strip().lower(): value.strip() for name, colon, value in pairs if colon and name.strip()}
