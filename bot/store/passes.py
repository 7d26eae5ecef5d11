"""Signing in to the console: one-time links, and the sessions that they open. Only hashes are stored."""

import hashlib
import hmac
import secrets
import time
from typing import Literal

from sqlalchemy import delete
from sqlalchemy.orm import Session

from bot.domain.request import Asker
from bot.store import outbox
from bot.store.tables import KeyValue, Outgoing

Kind = Literal["promise", "link", "session"]

LINK_MINUTES = 10
SESSION_HOURS = 12
SECONDS: dict[Kind, int] = {"promise": 3600, "link": LINK_MINUTES * 60, "session": SESSION_HOURS * 3600}
# Stands for the token in the outbox, which is kept.
BLANK = "{token}"


def issue(session: Session, kind: Kind, asker: Asker) -> str:
    token = secrets.token_urlsafe(32)
    _store(session, kind, token, asker)
    return token


def holder(session: Session, kind: Kind, token: str) -> Asker | None:
    mark = session.get(KeyValue, _name(kind, token))
    return Asker.model_validate(mark.facts) if mark and time.time() - mark.at < SECONDS[kind] else None


def redeem(session: Session, link: str, nonce: str) -> str | None:
    """Exchange a link for a session. The browser that holds `nonce` gets the same one if it asks twice."""
    token = hmac.digest(link.encode(errors="replace"), nonce.encode(errors="replace"), "sha256").hex()
    if asker := holder(session, "link", link):
        revoke(session, "link", link)
        _store(session, "session", token, asker)
    return token if holder(session, "session", token) else None


def revoke(session: Session, kind: Kind, token: str) -> None:
    session.execute(delete(KeyValue).where(KeyValue.name == _name(kind, token)))


def send_link(session: Session, key: str, asker: Asker, text: str, receipt: str) -> None:
    """Send a sign-in link by DM.

    `text` has BLANK where the token goes. A group that it was asked in then gets `receipt`.
    """
    _store(session, "promise", key := f"sign-in:{key}", asker)
    outbox.post(session, key, f"dm:{asker.uid}", text)
    if asker.in_shared_place:
        outbox.post_after(session, key, asker.place, receipt, mention=asker)


def holds_link(message: Outgoing) -> bool:
    return message.key.startswith("sign-in:") and BLANK in message.text


def fill_link(session: Session, message: Outgoing) -> str:
    """Make a sign-in link's token as its message leaves. If that is too late, the link says so."""
    asker = holder(session, "promise", message.key)
    return message.text.replace(BLANK, issue(session, "link", asker) if asker else "expired")


def _store(session: Session, kind: Kind, token: str, asker: Asker) -> None:
    expired = (KeyValue.name.startswith(f"console-{kind}:"), KeyValue.at < time.time() - SECONDS[kind])
    session.execute(delete(KeyValue).where(*expired))
    session.merge(KeyValue(name=_name(kind, token), facts=asker.model_dump()))


def _name(kind: Kind, token: str) -> str:
    return f"console-{kind}:{hashlib.sha256(token.encode(errors='replace')).hexdigest()}"
