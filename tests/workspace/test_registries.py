"""Real package managers against a company's registry: its own CA, a login, and reached through the proxy."""

import base64
import datetime
import socket
import ssl
import subprocess

import pytest
from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from bot.config import Config, Registry, SandboxConfig, logs
from bot.domain.problems import Stop
from bot.workspace import certificates
from bot.workspace.proxy import Network, is_private
from bot.workspace.sandbox import Sandbox
from bot.workspace.tools import Tool
from tests.tooling import run_with

pytestmark = pytest.mark.usefixtures("sandboxed")

HOST, PASSWORD = "registry.test", "canary<&>registry-password"
BASIC = base64.b64encode(f"ann:{PASSWORD}".encode()).decode()
CRATE = '[package]\nname = "a"\n[lib]\npath = "a.rs"\n[dependencies]\nwidget = "1"'
CLIENTS = {
    "npm": ("npm", Tool(name="node"), "npm view widget"),
    "pnpm": ("npm", Tool(name="pnpm", version="10.4.1"), "pnpm add widget"),
    "yarn": ("npm", Tool(name="yarn", version="4.5.0"), "echo {} >package.json; yarn add widget"),
    "pip": ("pypi", Tool(name="python"), "python3 -m pip download --no-input widget"),
    "uv": ("pypi", Tool(name="uv"), "echo widget | uv pip compile -"),
    "go": ("go", Tool(name="go"), "go list -m example.test/widget@latest"),
    "cargo": ("cargo", Tool(name="rust"), f"echo '{CRATE}' >Cargo.toml; cargo fetch"),
    "maven": ("maven", Tool(name="maven"), "mvn -B test.example:widget:1:run"),
}


def certificate(name, key, issuer, issuer_key, extension):
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    subject, by = (x509.Name.from_rfc4514_string(f"CN={each}") for each in (name, issuer))
    usage = [False] * 9
    usage[5 if name == issuer else 0] = True  # keyCertSign, or digitalSignature
    draft = x509.CertificateBuilder(
        by, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
    )
    for each in (
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()),
    ):
        draft = draft.add_extension(each, False)
    draft = draft.add_extension(extension, name == issuer).add_extension(x509.KeyUsage(*usage), True)
    return draft.sign(issuer_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


@pytest.fixture
async def registry(tmp_path, monkeypatch, aiohttp_server):
    ca_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    (tmp_path / "ca.pem").write_bytes(
        certificate("CA", ca_key, "CA", ca_key, x509.BasicConstraints(True, None))
    )
    (tmp_path / "server.pem").write_bytes(
        certificate(HOST, key, "CA", ca_key, x509.SubjectAlternativeName([x509.DNSName(HOST)]))
        + key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem")

    async def answer(request):
        server.heard.append((request.path, request.headers.get("Authorization")))
        if request.headers.get("Authorization") != f"Basic {BASIC}":
            return web.Response(status=401, headers={"WWW-Authenticate": 'Basic realm="packages"'})
        if request.path.endswith("/config.json"):
            return web.json_response({"dl": server.url, "auth-required": True})
        return web.Response(status=404)

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", answer)
    server = await aiohttp_server(app, ssl=context)
    server.heard, server.url = [], f"https://{HOST}:{server.port}/packages"
    resolve = socket.getaddrinfo
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda host, *rest: resolve("127.0.0.1" if host == HOST else host, *rest)
    )
    monkeypatch.setenv("no_proxy", HOST)
    monkeypatch.setenv("REGISTRY_LOGIN", f"ann:{PASSWORD}")
    return server


async def ask(registry, tmp_path, monkeypatch, tools, command, registries, **more):
    """With no variable set, on a system that trusts the company's CA."""
    await Sandbox(SandboxConfig(), []).tools.provide(tools)
    with monkeypatch.context() as patch:
        for name in (*certificates.VARIABLES.split(), "SSL_CERT_DIR"):
            patch.delenv(name, raising=False)
        patch.setattr(certificates, "BUNDLES", str(tmp_path / "ca.pem"))
        sandbox = Sandbox(SandboxConfig(), [], registries=registries)
        more.setdefault("network", Network([f"{HOST}:{registry.port}"]))
        # The machine's own npmrc may name a CA file.
        env = {"NPM_CONFIG_GLOBALCONFIG": "/nowhere"}
        return await run_with(tools, command, tmp_path, sandbox, env=env, **more)


@pytest.mark.parametrize("client", CLIENTS)
async def test_a_package_manager_logs_in_and_keeps_no_trace_of_it(registry, tmp_path, monkeypatch, client):
    kind, tool, command = CLIENTS[client]
    private = Registry(kind=kind, url=registry.url, login_env="REGISTRY_LOGIN")
    ran = await ask(registry, tmp_path, monkeypatch, [tool], command, [private], registry_logins=True)
    assert any("widget" in path and login == f"Basic {BASIC}" for path, login in registry.heard), ran.output
    search = ["grep", "-rlF", "-e", "registry-password", "-e", BASIC, tmp_path]
    assert subprocess.run(search, capture_output=True).stdout == b""


async def test_only_a_command_with_the_right_has_the_login(registry, tmp_path, monkeypatch):
    scoped = Registry(kind="npm", url=registry.url, scope="@acme", login_env="REGISTRY_LOGIN")
    command = "npm view @acme/widget; cat ~/.npmrc; env"
    setup = await ask(registry, tmp_path, monkeypatch, [], command, [scoped], registry_logins=True)
    gate = await ask(registry, tmp_path, monkeypatch, [], command, [scoped])
    assert [login for _, login in registry.heard] == [f"Basic {BASIC}", None]
    assert "_auth=[secret]" in setup.output and "_auth" not in gate.output and PASSWORD not in gate.output
    assert logs.redact(PASSWORD) == "[secret]"

    monkeypatch.delenv("REGISTRY_LOGIN")
    with pytest.raises(Stop, match="set `REGISTRY_LOGIN`"):
        await ask(registry, tmp_path, monkeypatch, [], "true", [scoped], registry_logins=True)


@pytest.mark.parametrize("listed", [False, True])
async def test_a_private_address_is_open_only_if_the_operator_listed_it(
    registry, tmp_path, monkeypatch, listed
):
    network, name = Network(None, public_only=True), {f"{HOST}:{registry.port}"}
    registries = [Registry(kind="go", url=registry.url)] * listed
    await ask(
        registry, tmp_path, monkeypatch, [], f"git ls-remote {registry.url}", registries, network=network
    )
    assert bool(registry.heard) == listed
    assert (network.used, network.blocked) == ((name, set()) if listed else (set(), name))


def test_which_addresses_are_private():
    private = "127.0.0.2 0.0.0.0 10.1.1.1 172.31.0.1 192.168.0.1 100.64.0.1 ::1 fd12::1 ::ffff:10.0.0.1"
    assert all(map(is_private, private.split()))
    assert not any(map(is_private, ["192.0.2.1", "198.18.0.1", "172.32.0.1", "2001:db8::1"]))


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"registries": [{"kind": "npm", "url": "https://ann:pw@npm.example"}]}, "take the login out"),
        (
            {"registries": [{"kind": "npm", "url": "https://a.example", "login_env": "a:b"}]},
            "name of a variable",
        ),
        ({"registries": [{"kind": "go", "url": "https://a.example"}] * 2}, "two registries replace"),
        ({"registries": [{"kind": "go", "url": "https://a.example", "scope": "@a"}]}, "only an npm registry"),
        ({"agents": {"setup": {"multica": "Builder"}}}, "own sandbox"),
    ],
)
def test_a_wrong_setting_names_the_cause(config, words):
    with pytest.raises(ValueError, match=words):
        Config.model_validate(config)
