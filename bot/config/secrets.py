"""Secrets for chat and the forge. The engine's are in `bot.engine.login`."""

from pydantic import AliasChoices, Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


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

    def values(self) -> list[str]:
        return [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]
