"""Which host folders and settings the sandbox needs so that the tools on the bot's PATH work in it."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from bot.workspace.certificates import certificate_settings

SYSTEM = [Path(name) for name in ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")]
# Not all of /etc: it holds host keys, shadow files and registry logins.
ETC = """alternatives ca-certificates crypto-policies fonts java* ld.so.* localtime maven/m2.conf
maven/logging mime.types os-release pki/ca-trust pki/tls/cert.pem pki/tls/certs protocols
python3* services ssl/cert.pem ssl/certs ssl/openssl.cnf"""

# Beside any bin folder. Never the parent itself: ~/.cargo and ~/.local hold secrets.
BESIDE_BIN = "lib lib64 libexec include pyvenv.cfg"
# More is safe beside the bin folder of one tool's own install, known by a marker.
INSTALL_MARKERS = "conda-meta include/node pkg/tool release lib/python3*/os.py pyvenv.cfg Cellar"
IN_INSTALL = "share src pkg go.env VERSION conf release jmods boot ssl Cellar opt *-conda-linux-gnu"
# pyenv, rbenv, asdf and their kind.
BESIDE_SHIMS = "bin libexec plugins versions version installs pyenv.d rbenv.d"

PATH_SETTINGS = """SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS PIP_CERT
GIT_SSL_CAINFO CARGO_HTTP_CAINFO JAVA_HOME GOROOT"""
PLAIN_SETTINGS = """TZ PYENV_VERSION RUSTUP_TOOLCHAIN GOPROXY GOSUMDB GOPRIVATE GOTOOLCHAIN PIP_INDEX_URL
PIP_EXTRA_INDEX_URL UV_DEFAULT_INDEX NPM_CONFIG_REGISTRY npm_config_registry COREPACK_NPM_REGISTRY
COREPACK_INTEGRITY_KEYS"""


@dataclass(frozen=True)
class Toolchains:
    folders: list[Path]
    env: dict[str, str]


def find_toolchains(environ: Mapping[str, str], private: Iterable[Path]) -> Toolchains:
    """Find the host's toolchains, except in folders that hold the home folder or anything `private`."""
    home = Path(environ.get("HOME") or Path.home())
    guarded = [path.resolve() for path in (home, *private)]

    def usable(folder: Path) -> bool:
        return folder.exists() and not any(path.is_relative_to(folder.resolve()) for path in guarded)

    entries = dict.fromkeys(Path(entry) for entry in environ.get("PATH", "").split(os.pathsep))
    on_path = [entry for entry in entries if entry.is_absolute() and entry.is_dir() and usable(entry)]
    env = {name: environ[name] for name in PATH_SETTINGS.split() if Path(environ.get(name, "")).is_absolute()}
    env |= certificate_settings(env)
    folders = [*_matching(Path("/etc"), ETC), *map(Path, env.values())]

    # Our own interpreter runs the helper that starts each command.
    bins = [*on_path, Path(sys.executable).resolve().parent]
    for folder in bins:
        for target in _link_targets(folder):
            if target.parent.name != "bin":
                folders.append(target)
            elif target.parent not in bins:
                bins.append(target.parent)
        folders += [folder, *_beside(folder)]

    rustup = Path(environ.get("RUSTUP_HOME") or home / ".rustup")
    if any((folder / "rustup").exists() for folder in on_path):
        folders += _matching(rustup, "toolchains settings.toml update-hashes")
        # Or rustup tries to write in its folder on every call.
        env |= {"RUSTUP_HOME": str(rustup), "RUSTUP_AUTO_INSTALL": "0"}

    # A value with "@" in it may be a URL with a login.
    env |= {name: environ[name] for name in PLAIN_SETTINGS.split() if "@" not in environ.get(name, "@")}
    env["PATH"] = os.pathsep.join(map(str, on_path))
    # npm looks for it under its prefix, which in the sandbox is in the home folder.
    node = shutil.which("node", path=env["PATH"])
    if node and (npmrc := Path(node).resolve().parent.parent / "etc/npmrc").exists():
        env["NPM_CONFIG_GLOBALCONFIG"] = str(npmrc)
    return Toolchains(_outermost(folder for folder in folders if usable(folder)), env)


def _beside(folder: Path) -> list[Path]:
    prefix = folder.parent
    if folder.name == "shims":
        return _matching(prefix, BESIDE_SHIMS)
    if folder.name != "bin" or prefix == prefix.parent:
        return []
    return _matching(
        prefix, f"{BESIDE_BIN} {IN_INSTALL}" if _matching(prefix, INSTALL_MARKERS) else BESIDE_BIN
    )


def _link_targets(folder: Path) -> Iterator[Path]:
    """Every hop of the links to programs in `folder`: a venv's python, pipx's and uv's tools."""
    if folder.resolve() in (Path("/usr/bin"), Path("/usr/sbin")) or not os.access(folder, os.R_OK):
        return
    for link in folder.iterdir():
        if link.is_symlink() and os.access(link, os.X_OK) and link.is_file():
            yield Path(os.path.normpath(folder / link.readlink()))
            yield link.resolve()


def _matching(folder: Path, patterns: str) -> list[Path]:
    return [path for pattern in patterns.split() for path in folder.glob(pattern)]


def _outermost(folders: Iterable[Path]) -> list[Path]:
    kept: list[Path] = []
    for folder in sorted(set(folders)):
        if not any(folder.is_relative_to(other) for other in (*SYSTEM, *kept)):
            kept.append(folder)
    return kept
