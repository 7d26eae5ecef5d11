"""A delivery says only which issue to look at. What happened there is asked of the API."""

import hmac

from pydantic import BaseModel, ValidationError


class Subject(BaseModel):
    id: str


class Delivery(BaseModel):
    issue: Subject


def is_signed(body: bytes, signature: str, secret: str) -> bool:
    expected = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    return signature.isascii() and hmac.compare_digest(signature, expected)


def issue_of(body: bytes) -> str | None:
    """None for a delivery about no issue, such as a test."""
    try:
        return Delivery.model_validate_json(body).issue.id
    except ValidationError:
        return None
