"""A delivery says only which issue to look at. What happened there is asked of the API."""

import contextlib
import hmac
from collections.abc import Mapping

from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError

TOLERANCE_SECONDS = 300


class Delivery(BaseModel):
    """Of a plugin hook, or of a webhook subscription."""

    issue: str = Field(
        validation_alias=AliasChoices(
            "issue_id",
            AliasPath("issue", "id"),
            AliasPath("input", "issue_id"),
            AliasPath("input", "issue", "id"),
            AliasPath("input", "comment", "issue_id"),
        )
    )


def is_signed(body: bytes, headers: Mapping[str, str], secret: str, now: float) -> bool:
    """Whether it has the signature of upstream's plugin hooks, or that of Octo's hosted subscriptions."""
    if signature := headers.get("X-Multica-Signature-256"):
        return _matches(signature, "sha256=", secret.encode(), body)
    stamp = headers.get("X-Multica-Timestamp", "")
    with contextlib.suppress(ValueError, OverflowError):
        key, signed = bytes.fromhex(secret.removeprefix("whsec_")), f"{stamp}.".encode() + body
        is_recent = abs(now - int(stamp)) <= TOLERANCE_SECONDS
        return (
            bool(key) and is_recent and _matches(headers.get("X-Multica-Signature", ""), "v1=", key, signed)
        )
    return False


def issue_of(body: bytes) -> str | None:
    """Give the id of a delivery's issue. None if it is about no issue, as a test is."""
    try:
        return Delivery.model_validate_json(body).issue
    except ValidationError:
        return None


def _matches(signature: str, prefix: str, key: bytes, signed: bytes) -> bool:
    expected = prefix + hmac.new(key, signed, "sha256").hexdigest()
    return signature.isascii() and hmac.compare_digest(signature, expected)
