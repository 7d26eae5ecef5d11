"""Fetching attachments, whose URLs the sender chose, and naming uploads."""

import asyncio
import re
from collections.abc import Collection
from urllib.parse import quote, unquote

import httpx

from bot.domain.chat import Attachment
from bot.octo.errors import OctoError

TIMEOUT = 60
_REDIRECTS = 3
_ROUTE = "file/download/"
_ALWAYS_ALLOWED = (".txt", ".md", ".json", ".zip")
_DEFAULT_PORTS = {"http": 80, "https": 443}
_SEND_AGAIN = "Attach it again, or paste the part that matters."


def upload_name(name: str) -> str:
    name = re.sub(r"[/\\\x00-\x1f]", "-", name)
    return name if name.endswith(_ALWAYS_ALLOWED) else f"{name}.txt"


async def download(
    http: httpx.AsyncClient,
    base: str,
    login: dict[str, str],
    attachment: Attachment,
    limit: int,
    hosts: Collection[str],
) -> bytes:
    """Download a file. Only the download route gets the token: another URL might be a bot route."""
    name = attachment.name
    try:
        url = httpx.URL(attachment.url.removeprefix(base + _ROUTE))
        allowed = {_host(httpx.URL(base)), *(host.lower() for host in hosts)}
        headers = {}
        if url.scheme or url.host:
            _check_host(url, allowed, name)
        else:
            url, headers = httpx.URL(base + _ROUTE + _stored_path(url, name)), login
        async with asyncio.timeout(TIMEOUT):
            for _ in range(_REDIRECTS + 1):
                async with http.stream(
                    "GET", url, headers=headers, follow_redirects=False, timeout=TIMEOUT
                ) as response:
                    if not response.has_redirect_location:
                        return await _content(response, name, limit)
                url = url.join(response.headers["Location"])
                if headers:
                    # Here it is Octo, not the sender, that names the storage.
                    allowed.add(_host(url))
                headers = {}
                _check_host(url, allowed, name)
    except (httpx.InvalidURL, UnicodeError):
        raise _bad_address(name) from None
    except (httpx.RequestError, TimeoutError) as error:
        message = f"{name} could not be fetched ({type(error).__name__}). {_SEND_AGAIN}"
        raise OctoError(message, code="network", retryable=True) from error
    raise _bad_address(name)


async def _content(response: httpx.Response, name: str, limit: int) -> bytes:
    if not response.is_success:
        status = response.status_code
        message = f"{name} could not be fetched (HTTP {status}). {_SEND_AGAIN}"
        raise OctoError(message, status=status, code="http_error", retryable=status >= 500 or status == 429)
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > limit:
            message = f"{name} is larger than {limit:,} bytes. Send only the part that matters."
            raise OctoError(message, code="too_large")
    return bytes(content)


def _stored_path(url: httpx.URL, name: str) -> str:
    path = re.sub(r"^/?(?:file/(?:preview/)?)?", "", url.path)
    # A proxy in front of Octo may decode once more.
    if {"", ".", ".."} & set(re.split(r"[/\\]", unquote(path))):
        raise _bad_address(name)
    return quote(path)


def _host(url: httpx.URL) -> str:
    return f"{url.host}:{url.port or _DEFAULT_PORTS.get(url.scheme)}"


def _check_host(url: httpx.URL, allowed: set[str], name: str) -> None:
    if url.scheme not in _DEFAULT_PORTS or url.userinfo or not url.host:
        raise _bad_address(name)
    if _host(url) not in allowed and not (url.port is None and url.host in allowed):
        message = (
            f"{name} is kept at {_host(url)}, which the bot may not fetch from. "
            "Paste the part that matters, or ask an operator to allow that host."
        )
        raise OctoError(message, code="host_not_allowed")


def _bad_address(name: str) -> OctoError:
    return OctoError(f"The address of {name} leads to no file. {_SEND_AGAIN}", code="bad_url")
