"""What the Dockerfile and the compose file say must fit the bot's own defaults."""

import re
from pathlib import Path

import yaml

from bot.config import Config

ROOT = Path(__file__).parents[1]
SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]


def test_docker_waits_for_the_drain():
    waits = re.findall(r"docker run .*--stop-timeout (\d+)", (ROOT / "Dockerfile").read_text())
    waits += [SERVICES[name]["stop_grace_period"].removesuffix("s") for name in ("serve", "worker")]
    assert len(waits) == 3 and min(map(int, waits)) > Config().limits.drain_seconds


def test_the_database_gets_none_of_the_bots_secrets():
    assert SERVICES["serve"]["env_file"] not in str(SERVICES["database"])
