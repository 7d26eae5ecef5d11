"""The variables and files that tell each package manager of the proxy and the registries.

Logins go only into files, since tools write their environment into logs and caches.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit
from xml.sax.saxutils import escape

from bot.config import Registry
from bot.workspace.inside import PROXY_PORT
from bot.workspace.registries import Logins

PROXY = f"http://127.0.0.1:{PROXY_PORT}"
GRADLE_SCRIPT = Path(__file__).with_name("mirror.gradle")


@dataclass
class ToolSettings:
    env: dict[str, str] = field(default_factory=dict)
    # By their path in the home folder, which gets only a link to each.
    files: dict[str, str] = field(default_factory=dict)

    def __or__(self, other: "ToolSettings") -> "ToolSettings":
        return ToolSettings(self.env | other.env, self.files | other.files)


def proxy_settings(local_names: Sequence[str]) -> ToolSettings:
    direct = ",".join(["localhost", "127.0.0.1", "::1", *local_names])
    usual = {"http_proxy": PROXY, "https_proxy": PROXY, "no_proxy": direct}
    java = [
        *(
            f"-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={PROXY_PORT}"
            for scheme in ("http", "https")
        ),
    ]
    return ToolSettings(
        {
            **usual,
            **{name.upper(): value for name, value in usual.items()},
            "YARN_HTTP_PROXY": PROXY,
            "YARN_HTTPS_PROXY": PROXY,
            # Not JAVA_TOOL_OPTIONS, which would reach the tests' JVMs and make each print a line.
            "MAVEN_OPTS": " ".join([*java, "-Daether.connector.http.useSystemProperties=true"]),
            "GRADLE_OPTS": " ".join(java),
        }
    )


def registry_settings(registries: Sequence[Registry], logins: Logins) -> ToolSettings:
    """Point every package manager but Maven and Gradle at the operator's registries."""

    def of(*kinds: str) -> list[Registry]:
        return [each for each in registries if each.kind in kinds]

    return (
        npm_settings(of("npm"), logins)
        | _pypi(of("pypi"))
        | _go(of("go"))
        | _netrc(of("pypi", "go"), logins)
        | _cargo(of("cargo"), logins)
    )


def npm_settings(registries: Sequence[Registry], logins: Logins) -> ToolSettings:
    if not registries:
        return ToolSettings()
    env: dict[str, str] = {}
    if mirror := _mirror(registries):
        names = "NPM_CONFIG_REGISTRY npm_config_registry pnpm_config_registry YARN_NPM_REGISTRY_SERVER"
        env = dict.fromkeys([*names.split(), "COREPACK_NPM_REGISTRY"], mirror.url.rstrip("/"))
    lines = [f"{each.scope}:registry={each.url.rstrip('/')}/" for each in registries if each.scope]
    yarn_logins = {}
    for registry in filter(logins.__contains__, registries):
        login, place = logins[registry], registry.url.partition(":")[2].rstrip("/")
        lines.append(f"{place}/:_auth={login.basic}" if login.user else f"{place}/:_authToken={login.secret}")
        # Without it Yarn 1 logs in only for scoped packages.
        lines.append(f"{place}/:always-auth=true")
        yarn = {"npmAuthIdent": login.basic} if login.user else {"npmAuthToken": login.secret}
        yarn_logins[place] = {**yarn, "npmAlwaysAuth": True}
    yarnrc = {
        "npmScopes": {each.scope[1:]: {"npmRegistryServer": each.url} for each in registries if each.scope},
        "npmRegistries": yarn_logins,
        "unsafeHttpWhitelist": [urlsplit(each.url).hostname for each in registries if _is_http(each)],
    }
    return ToolSettings(env, {".npmrc": "\n".join([*lines, ""]), ".yarnrc.yml": json.dumps(yarnrc)})


def java_settings(registries: Sequence[Registry], logins: Logins, local_names: Sequence[str]) -> ToolSettings:
    """Maven's settings, and the same registries for Gradle."""
    registries = [each for each in registries if each.kind == "maven"]
    mirror, direct = _mirror(registries), "|".join(["localhost", "127.0.0.1", *local_names])
    proxies = [
        _xml("proxy", id=scheme, protocol=scheme, host="127.0.0.1", port=PROXY_PORT, nonProxyHosts=direct)
        for scheme in ("http", "https")
    ]
    servers = []
    properties: dict[str, str] = {}
    for registry in filter(logins.__contains__, registries):
        login, name = logins[registry], registry.name or "octoCodeMirror"
        servers.append(_xml("server", id=name, username=login.name, password=login.secret))
        properties |= {f"{name}Username": login.name, f"{name}Password": login.secret}
    settings = ToolSettings()
    mirrors = ""
    if mirror:
        mirrors = _xml("mirror", id="octoCodeMirror", mirrorOf="central", url=mirror.url)
        settings.env["MVNW_REPOURL"] = properties["octoCodeMirrorUrl"] = mirror.url.rstrip("/")
        settings.files[".gradle/init.d/octo-code.gradle"] = GRADLE_SCRIPT.read_text()
    if properties:
        lines = (f"{key}={_java_text(value)}\n" for key, value in properties.items())
        settings.files[".gradle/gradle.properties"] = "".join(lines)
    settings.files[".m2/settings.xml"] = (
        f"<settings><proxies>{''.join(proxies)}</proxies><servers>{''.join(servers)}</servers>"
        f"<mirrors>{mirrors}</mirrors></settings>\n"
    )
    return settings


def _pypi(registries: Sequence[Registry]) -> ToolSettings:
    mirror = _mirror(registries)
    env = {name: mirror.url for name in ("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "PDM_PYPI_URL") if mirror}
    if plain := [urlsplit(each.url).netloc for each in registries if _is_http(each)]:
        env["PIP_TRUSTED_HOST"] = " ".join(plain)
    return ToolSettings(env)


def _go(registries: Sequence[Registry]) -> ToolSettings:
    mirror = _mirror(registries)
    return ToolSettings({"GOPROXY": mirror.url} if mirror else {})


def _netrc(registries: Sequence[Registry], logins: Logins) -> ToolSettings:
    """Write a .netrc for pip, uv, Poetry, PDM and Go. Only Go wants the port in the host's name."""
    lines = [
        f"machine {host} login {_netrc_word(logins[each].name)} password {_netrc_word(logins[each].secret)}\n"
        for each in filter(logins.__contains__, registries)
        for host in dict.fromkeys([urlsplit(each.url).hostname, urlsplit(each.url).netloc])
    ]
    return ToolSettings(files={".netrc": "".join(lines)} if lines else {})


def _cargo(registries: Sequence[Registry], logins: Logins) -> ToolSettings:
    if not registries:
        return ToolSettings()
    config, tokens = ['[registry]\nglobal-credential-providers = ["cargo:token"]'], []
    if _mirror(registries):
        config.append('[source.crates-io]\nreplace-with = "octo-code-mirror"')
    for registry in registries:
        table = f"[registries.{json.dumps(registry.name or 'octo-code-mirror')}]"
        config.append(f"{table}\nindex = {json.dumps('sparse+' + registry.url.rstrip('/') + '/')}")
        if login := logins.get(registry):
            tokens.append(
                f"{table}\ntoken = {json.dumps(f'Basic {login.basic}' if login.user else login.secret)}"
            )
    return ToolSettings(
        files={".cargo/config.toml": "\n".join(config), ".cargo/credentials.toml": "\n".join(tokens)}
    )


def _mirror(registries: Sequence[Registry]) -> Registry | None:
    return next((each for each in registries if each.is_mirror), None)


def _is_http(registry: Registry) -> bool:
    return registry.url.startswith("http:")


def _xml(tag: str, /, **fields: str) -> str:
    inside = "".join(f"<{name}>{escape(value)}</{name}>" for name, value in fields.items())
    return f"<{tag}>{inside}</{tag}>"


def _java_text(value: str) -> str:
    """Escape text for a properties file, whose escapes are also JSON's."""
    return json.dumps(value)[1:-1]


def _netrc_word(word: str) -> str:
    """Quote a word of .netrc only where it must be, because Go reads no quotes."""
    return json.dumps(word, ensure_ascii=False) if re.search(r"""[\s"\\]""", word) else word
