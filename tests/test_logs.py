import json
import subprocess
import sys

CODE = """
import logging, structlog
from bot.config import logs
logs.configure_logs(logging.INFO)
logs.hide(["bf_very_secret"])
try:
    raise ValueError("sent bf_very_secret")
except ValueError:
    structlog.get_logger("bot.x").exception("failed", token="ghs_12345_" + "a.b-c" * 9)
logging.getLogger("library").warning("saw %s", "bf_very_secret")
"""


def test_logs_are_json_lines_with_no_secret_even_in_a_traceback():
    printed = subprocess.run([sys.executable, "-c", CODE], capture_output=True, text=True).stderr
    ours, theirs = map(json.loads, printed.splitlines())
    assert ours["token"] == "[secret]" and "ValueError: sent [secret]" in ours["exception"]
    assert theirs["event"] == "saw [secret]"
