"""Runs inside the sandbox: serves the page, takes the steps and saves a screenshot.

Its one argument is JSON. It uses only the standard library and Playwright.
"""

import json
import socket
import subprocess
import sys
import time
from typing import Any
from urllib.parse import urlsplit

from playwright.sync_api import Error, Page, sync_playwright

START_SECONDS, STEP_MS = 120, 30_000
NO_LAUNCH = 3
QUIET = [
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
]


def main(job: dict[str, Any]) -> None:
    # The sandbox ends the server when this script ends.
    wait_for_server(subprocess.Popen(job["command"], shell=True), job["url"])
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=job["browser"], args=QUIET)
        except Error:
            sys.exit(NO_LAUNCH)
        page = browser.new_page(viewport=job["viewport"], reduced_motion="reduce")
        page.set_default_timeout(STEP_MS)
        page.clock.set_fixed_time(job["now"])
        response = page.goto(job["url"], wait_until="networkidle", timeout=START_SECONDS * 1000)
        if response and response.status >= 400:
            sys.exit(f"{job['url']} answers with status {response.status}.")
        for step in job["steps"]:
            take(page, **step)
        page.wait_for_load_state("networkidle")
        page.screenshot(path=job["output"], animations="disabled")
        browser.close()


def wait_for_server(server: "subprocess.Popen[bytes]", url: str) -> None:
    address, deadline = urlsplit(url), time.monotonic() + START_SECONDS
    # A command that puts its server in the background exits with 0.
    while not server.poll() and time.monotonic() < deadline:
        try:
            socket.create_connection((address.hostname, address.port), timeout=1).close()
            return
        except OSError:
            time.sleep(0.1)
    sys.exit(f"Nothing answers at {url}.")


def take(page: Page, action: str, target: str, text: str) -> None:
    element = page.locator(target).first
    if action == "wait_for":
        element.scroll_into_view_if_needed()
    else:
        getattr(element, action)(*([text] if action in ("fill", "press") else []))


if __name__ == "__main__":
    try:
        main(json.loads(sys.argv[1]))
    except Error as error:
        sys.exit(error.message)
