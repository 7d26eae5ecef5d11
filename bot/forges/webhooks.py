"""A forge's webhook says only which repo to look at. What happened there is asked of the API."""

import hmac
from collections.abc import Mapping
from urllib.parse import parse_qs

from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError


class BadSignature(Exception):
    """The delivery does not prove that its sender knows the secret."""


class WebhookBody(BaseModel):
    repo: str = Field(
        validation_alias=AliasChoices(
            AliasPath("repository", "full_name"), AliasPath("project", "path_with_namespace")
        )
    )


def read_webhook(headers: Mapping[str, str], body: bytes, secret: str) -> str | None:
    """Read the repo's path from a signed delivery. None for a ping, or if it names no repo."""
    sent = {name.lower(): value for name, value in headers.items()}
    # A form is GitHub's default content type, and a choice on Gitea, which then signs the payload alone.
    payload = body
    if body.startswith(b"payload="):
        payload = parse_qs(body.decode(errors="replace")).get("payload", [""])[0].encode()
    if not (secret and any(_is_proven(sent, signed, secret) for signed in {body, payload})):
        raise BadSignature(
            "Send X-Hub-Signature-256: sha256=<hex HMAC-SHA256 of the body>, or X-Gitlab-Token: <secret>. "
            "The forge does so once its webhook has the same secret as the bot."
        )
    if sent.get("x-github-event") == "ping":
        return None
    try:
        return WebhookBody.model_validate_json(payload).repo
    except ValidationError:
        return None


def _is_proven(sent: Mapping[str, str], body: bytes, secret: str) -> bool:
    digest = hmac.new(secret.encode(), body, "sha256").hexdigest()
    proofs = {
        "x-hub-signature-256": f"sha256={digest}",
        "x-gitea-signature": digest,
        "x-forgejo-signature": digest,
        "x-gitlab-token": secret,
    }
    return any(
        hmac.compare_digest(sent.get(name, "").encode(errors="replace"), proof.encode())
        for name, proof in proofs.items()
    )
