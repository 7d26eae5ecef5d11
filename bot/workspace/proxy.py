"""The sandbox's only ways out: an HTTP proxy that keeps to a list of hosts, and forwarded ports."""

import asyncio
import base64
import contextlib
import fnmatch
import ipaddress
import socket
import urllib.request
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]
Endpoints = Collection[tuple[str, int]]
Opener = Callable[[Streams], Awaitable[Streams]]

WEB_PORTS = (80, 443)
MAX_BLOCKED = 20
METADATA = {ipaddress.ip_address("100.100.100.200"), ipaddress.ip_address("fd00:ec2::254")}
# Not `ip.is_private`, which also covers the documentation and benchmark ranges that gateways hand out.
PRIVATE_RANGES = """0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 172.16.0.0/12 192.168.0.0/16
::/127 fc00::/7 fec0::/10"""
PRIVATE = [ipaddress.ip_network(each) for each in PRIVATE_RANGES.split()]


@dataclass
class Network:
    """Which hosts commands may reach (None: any), and which they asked for."""

    allowed: Sequence[str] | None
    used: set[str] = field(default_factory=set)
    blocked: set[str] = field(default_factory=set)
    # No loopback or private address, except those of the operator's mirrors and registries.
    public_only: bool = False

    def admit(self, host: str, port: int) -> bool:
        name = _name(host, port)
        if self.allowed is None or any(fnmatch.fnmatchcase(name, each.lower()) for each in self.allowed):
            self.used.add(name)
            return True
        self.refuse(host, port)
        return False

    def refuse(self, host: str, port: int) -> None:
        self.used.discard(_name(host, port))
        if len(self.blocked) < MAX_BLOCKED:
            self.blocked.add(_name(host, port))


def _name(host: str, port: int) -> str:
    return host if port in WEB_PORTS else f"{host}:{port}"


def endpoint(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


def is_private(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    ip = getattr(ip, "ipv4_mapped", None) or ip
    return any(ip in network for network in PRIVATE)


def is_metadata(address: str) -> bool:
    """Whether the address is a cloud metadata service's, which hands out the host's credentials."""
    ip = ipaddress.ip_address(address)
    ip = getattr(ip, "ipv4_mapped", None) or ip
    return ip.is_link_local or ip in METADATA


def serve_proxy(
    path: Path, network: Network, mirrors: Endpoints = ()
) -> contextlib.AbstractAsyncContextManager[None]:
    async def open_requested(client: Streams) -> Streams:
        try:
            return await _proxy(client, network, mirrors)
        except (OSError, ValueError) as error:
            status = "403 Forbidden" if isinstance(error, PermissionError) else "502 Bad Gateway"
            client[1].write(f"HTTP/1.1 {status}\r\nConnection: close\r\n\r\nocto-code: {error}\n".encode())
            raise

    return _serve(path, open_requested)


def serve_forward(path: Path, port: int) -> contextlib.AbstractAsyncContextManager[None]:
    return _serve(path, lambda _: asyncio.open_connection("localhost", port))


async def _proxy(client: Streams, network: Network, mirrors: Endpoints) -> Streams:
    line, *headers = (await client[0].readuntil(b"\r\n\r\n")).decode("latin-1").strip().split("\r\n")
    method, target, version = line.split(" ")
    tunnel = method == "CONNECT"
    url = urlsplit(f"https://{target}" if tunnel else target)
    host, port = url.hostname or "", url.port or (443 if tunnel else 80)
    if not host.replace("-", "").replace(".", "").replace("_", "").replace(":", "").isalnum():
        raise ValueError("the request names no host")
    if not network.admit(host, port):
        raise PermissionError(f"{host} is not an allowed host")

    # One request a connection, so that a second can't name another host.
    headers = [each for each in headers if not each.lower().startswith(("proxy-", "connection:"))]
    headers += [] if tunnel else ["Connection: close"]
    upstream, addresses = _upstream(url), []
    try:
        addresses = await _resolve(host, port)
    except socket.gaierror:
        # Behind a proxy, outside names often don't resolve here.
        if not upstream:
            raise
    if network.public_only and (host, port) not in mirrors and any(map(is_private, addresses)):
        network.refuse(host, port)
        raise PermissionError(f"{host} has a private address; an operator can list it under `registries`")
    if upstream:
        server = await asyncio.open_connection(upstream.hostname, upstream.port or 80)
        if upstream.username:
            login = unquote(f"{upstream.username}:{upstream.password or ''}").encode()
            headers.append(f"Proxy-Authorization: Basic {base64.b64encode(login).decode()}")
    else:
        server = await _connect(addresses, port)
        if tunnel:
            client[1].write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            return server
        line = f"{method} {url._replace(scheme='', netloc='').geturl() or '/'} {version}"
    server[1].write("\r\n".join([line, *headers, "", ""]).encode("latin-1"))
    return server


def _upstream(url: SplitResult) -> SplitResult | None:
    """The proxy that the bot itself has to use, if any."""
    proxy = urllib.request.getproxies().get(url.scheme)
    if not proxy or urllib.request.proxy_bypass(url.netloc):
        return None
    return urlsplit(proxy if "://" in proxy else f"http://{proxy}")


async def _resolve(host: str, port: int) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    addresses = [str(each[4][0]) for each in found]
    if any(map(is_metadata, addresses)):
        raise PermissionError(f"{host} is a link-local or metadata address")
    return addresses


async def _connect(addresses: list[str], port: int) -> Streams:
    *others, last = addresses
    # The addresses that were checked, not the name again: a second look-up could differ.
    for address in others:
        with contextlib.suppress(OSError):
            async with asyncio.timeout(10):
                return await asyncio.open_connection(address, port)
    return await asyncio.open_connection(last, port)


@contextlib.asynccontextmanager
async def _serve(path: Path, open_server: Opener) -> AsyncIterator[None]:
    connections: set[asyncio.Task[None]] = set()

    async def join(client: Streams) -> None:
        failures = (OSError, ValueError, asyncio.IncompleteReadError, asyncio.LimitOverrunError)
        with contextlib.closing(client[1]), contextlib.suppress(*failures):
            server = await open_server(client)
            with contextlib.closing(server[1]):
                await asyncio.gather(_pump(client[0], server[1]), _pump(server[0], client[1]))

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connections.add(task := asyncio.create_task(join((reader, writer))))
        task.add_done_callback(connections.discard)

    listener = await asyncio.start_unix_server(accept, path)
    try:
        yield
    finally:
        listener.close()
        for task in connections:
            task.cancel()


async def _pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError):
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()
    with contextlib.suppress(OSError):
        writer.write_eof()
