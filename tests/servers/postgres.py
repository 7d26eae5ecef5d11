"""A real PostgreSQL on loopback, for one test."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest


def postgres_bin():
    found = shutil.which("initdb") or next(Path("/usr/lib/postgresql").glob("*/bin/initdb"), None)
    if not found:
        pytest.skip("PostgreSQL is not installed")
    return Path(found).resolve().parent


def new_database(server_url, name):
    """Make another database on this server, and give its URL."""
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server_url.rpartition('/')[0]}/{name}"


@contextlib.contextmanager
def postgres():
    programs = postgres_bin()
    # It refuses to run as root.
    account = {"user": "nobody", "cwd": "/"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        if account:
            shutil.chown(folder, "nobody")
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        setup = [
            programs / "initdb",
            "--no-sync",
            "-U",
            "octo",
            "-E",
            "UTF8",
            "--no-locale",
            "-A",
            "trust",
            folder,
        ]
        subprocess.run(setup, check=True, capture_output=True, **account)
        probe.close()
        command = [
            programs / "postgres",
            "-F",
            "-D",
            folder,
            "-k",
            folder,
            "-h",
            "127.0.0.1",
            "-p",
            str(port),
        ]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL, **account) as server:
            try:
                while subprocess.run(
                    [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
                ).returncode:
                    assert server.poll() is None
                yield f"postgresql://octo@127.0.0.1:{port}/postgres"
            finally:
                server.send_signal(signal.SIGQUIT)
