"""Structured logs, and keeping secrets out of them and out of chat."""

import logging
import re
import sys
from collections.abc import Iterable

import structlog

TOKEN_SHAPES = re.compile(
    r"\b(?:gh[pousr]_|github_pat_|sk-ant-|glpat-)[\w.-]{16,}|(?<=Authorization: Basic )[\w+/=]+"
)
_secrets: set[str] = set()


def hide(secrets: Iterable[str]) -> None:
    # A shorter value is a stand-in such as "dummy", and hiding it would garble ordinary words.
    _secrets.update(secret for secret in secrets if len(secret) >= 8)


def redact(text: str) -> str:
    for secret in _secrets:
        text = text.replace(secret, "[secret]")
    return TOKEN_SHAPES.sub("[secret]", text)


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
