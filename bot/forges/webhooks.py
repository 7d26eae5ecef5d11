"""A forge's webhook says only which repo to look at. What happened there is asked of the API."""

import hmac
from collections.abc import Mapping
from urllib.parse import parse_qs

from pydantic import BaseModel, ValidationError


class BadSignature(Exception):
    """The delivery does not prove that its sender knows the secret."""


class Repository(BaseModel):
    full_name: str


class Delivery(BaseModel):
    repository: Repository


def read_webhook(headers: Mapping[str, str], body: bytes, secret: str) -> str | None:
    """The path of the repo that a signed delivery is about. None for a ping, or if it names no repo."""
    sent = {name.lower(): value for name, value in headers.items()}
    expected = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    signature = sent.get("x-hub-signature-256", "")
    if not (secret and signature.isascii() and hmac.compare_digest(signature, expected)):
        raise BadSignature(
            "Send X-Hub-Signature-256: sha256=<hex HMAC-SHA256 of the body>. "
            "The forge does so once its webhook has the same secret as the bot."
        )
    if sent.get("x-github-event") == "ping":
        return None
    # A form is GitHub's default content type.
    if body.startswith(b"payload="):
        body = parse_qs(body.decode(errors="replace")).get("payload", [""])[0].encode()
    try:
        return Delivery.model_validate_json(body).repository.full_name
    except ValidationError:
        return None
