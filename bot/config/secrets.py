"""Secrets for chat, the forge and multica. The engine's are in `bot.agents.login`."""

import os

from pydantic import AliasChoices, Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

OWN_KEY = "MULTICA_TOKEN_"


def _own_multica_keys() -> dict[str, SecretStr]:
    found = {name: value.strip() for name, value in os.environ.items() if name.startswith(OWN_KEY)}
    return {name.removeprefix(OWN_KEY).upper(): SecretStr(value) for name, value in found.items() if value}


class Secrets(BaseSettings):
    model_config = SettingsConfigDict(env_ignore_empty=True, str_strip_whitespace=True)

    octo_bot_token: SecretStr | None = None
    octo_webhook_secret: SecretStr | None = None
    forge_webhook_secret: SecretStr | None = None
    github_token: SecretStr | None = Field(None, validation_alias=AliasChoices("GITHUB_TOKEN", "GH_TOKEN"))
    gitlab_token: SecretStr | None = None
    gitea_token: SecretStr | None = Field(None, validation_alias=AliasChoices("GITEA_TOKEN", "FORGEJO_TOKEN"))
    github_app_id: str | None = None
    github_app_private_key: SecretStr | None = None
    multica_token: SecretStr | None = None
    multica_webhook_secret: SecretStr | None = None
    own_multica_keys: dict[str, SecretStr] = Field(default_factory=_own_multica_keys)

    def multica_key(self, uid: str) -> tuple[str, SecretStr | None]:
        """Return a variable's name and the multica key in it: the person's own, or else the operator's."""
        own = self.own_multica_keys.get(uid.upper())
        return (OWN_KEY + uid.upper(), own) if own else ("MULTICA_TOKEN", self.multica_token)

    def values(self) -> list[str]:
        values = [*(value for _, value in self), *self.own_multica_keys.values()]
        return [value.get_secret_value() for value in values if isinstance(value, SecretStr)]
