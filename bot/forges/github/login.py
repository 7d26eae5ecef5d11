"""The two ways to log in to GitHub, and the short-lived tokens of an App."""

import asyncio
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import jwt
from pydantic import AwareDatetime, BaseModel, Field

from bot.forges.forge import ForgeError
from bot.forges.rest import RestClient

# Long enough for a slow clone or push to finish on the token it started with.
RENEW_BEFORE = timedelta(minutes=10)


@dataclass(frozen=True)
class Token:
    """A personal access token, classic or fine-grained."""

    value: str = field(repr=False)


@dataclass(frozen=True)
class App:
    """A GitHub App's id and its private key as PEM text."""

    id: int | str
    private_key: str = field(repr=False)

    def signed(self) -> str:
        """A JWT that proves who the App is, with a minute's room for clock drift either way."""
        now = int(time.time())
        claims = {"iss": str(self.id), "iat": now - 60, "exp": now + 540}
        # An env file has no room for line breaks, so people escape them.
        key = self.private_key.strip().strip("\"'").replace("\\r", "").replace("\\n", "\n")
        try:
            return jwt.encode(claims, key, algorithm="RS256")
        # AttributeError is how PyJWT fails on a public key.
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
            raise ForgeError(
                "login",
                "The GitHub App's private key can't be read. "
                "Ask an operator to supply the whole .pem file from the App's settings.",
            ) from None


class InstallationId(BaseModel):
    id: int
    app_slug: str


class Grant(BaseModel):
    token: str = Field(repr=False)
    expires_at: AwareDatetime
    permissions: dict[str, str] = {}

    @property
    def can_publish(self) -> bool:
        return self.permissions.get("contents") == self.permissions.get("pull_requests") == "write"


class Installation:
    """An App on one repo. Its tokens are good for that repo alone."""

    def __init__(self, app: App, api: RestClient, repo: str) -> None:
        self._app = app
        self._api = api
        self._repo = repo
        self._grant: Grant | None = None
        self._slug = ""
        self._renewing = asyncio.Lock()

    async def grant(self) -> Grant:
        async with self._renewing:
            if self._grant is None or self._grant.expires_at - datetime.now(UTC) < RENEW_BEFORE:
                self._grant = await self._renew()
            return self._grant

    async def author(self) -> str:
        """The login that GitHub shows on the App's posts."""
        await self.grant()
        return f"{self._slug}[bot]"

    def forget(self, token: str) -> None:
        """Drop a rejected token, unless a parallel call has replaced it already."""
        if self._grant and self._grant.token == token:
            self._grant = None

    async def _renew(self) -> Grant:
        api = self._api
        found = await api.call(InstallationId, "GET", "/installation", token=self._app.signed())
        self._slug = found.app_slug
        return await api.call(
            Grant,
            "POST",
            f"{api.url}/app/installations/{found.id}/access_tokens",
            token=self._app.signed(),
            json={"repositories": [self._repo.partition("/")[2]]},
        )
