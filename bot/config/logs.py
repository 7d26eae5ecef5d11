"""Structured logs, and keeping secrets out of them and out of chat."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

import structlog

from bot.domain.secrets import MASK, mask_secrets

_secrets: set[str] = set()
LONGEST_SECRET = 10_000


def hide(secrets: Iterable[str]) -> None:
    # A shorter value is a stand-in such as "dummy", and hiding it would garble ordinary words.
    _secrets.update(secret for secret in secrets if len(secret) >= 8)


def redact(text: str, *, guess: bool = False) -> str:
    for secret in _secrets:
        text = text.replace(secret, MASK)
    return mask_secrets(text, guess=guess)


def redacted(value: Any) -> Any:
    """Redact every text in a value, before it is cut or written as JSON, which can hide a secret."""
    if isinstance(value, dict):
        return {redacted(key): redacted(each) for key, each in value.items()}
    if isinstance(value, list):
        return [redacted(each) for each in value]
    return redact(value) if isinstance(value, str) else value


def masked(value: Any) -> Any:
    """What someone sent, a text or JSON, without its secrets."""
    if isinstance(value, dict):
        # An attachment's address may be signed, and is useless without that.
        attachment = isinstance(value.get("type"), int | str) and "url" in value
        return {key: each if attachment and key == "url" else masked(each) for key, each in value.items()}
    if isinstance(value, list):
        return [masked(each) for each in value]
    return redact(value, guess=True) if isinstance(value, str) else value


def masked_tail(output: str, length: int) -> str:
    """The end of a program's output. It is masked before it is cut, which could split a secret."""
    return redact(output[-length - LONGEST_SECRET :], guess=True)[-length:].replace("\0", "")


def configure_logs(level: int) -> None:
    """One JSON object a line on stderr, for our own logs and our libraries' warnings."""
    shared: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        processors=[*shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    render = structlog.processors.JSONRenderer(ensure_ascii=False)
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=shared,
            processors=[
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                lambda logger, name, event: redact(str(render(logger, name, event))),
            ],
        )
    )
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    for package in ("bot", "handlers"):
        logging.getLogger(package).setLevel(level)
