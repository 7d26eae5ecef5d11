"""Taking a screenshot in the sandbox, and telling a real difference from noise."""

import importlib.util
import io
import json
import os
import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from bot.domain.demonstration import PAGE_HEIGHT, PAGE_WIDTH, Demonstration
from bot.domain.problems import Stop
from bot.workspace.folders import read_inside
from bot.workspace.sandbox import Finished
from bot.workspace.toolchains import SYSTEM
from bot.workspace.worktree import Worktree

CAMERA = Path(__file__).with_name("camera.py")
LIBRARIES = ("playwright", "greenlet", "pyee", "typing_extensions")
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
SETTINGS = ("/etc/chromium.d", "/etc/fonts", "/var/cache/fontconfig")
NO_LAUNCH = 3  # the camera's exit status
MAX_BYTES = 4 * 2**20
# In pixels. Beside a digit that changed by itself may stand others that can.
NOISE_REACH = (60, 6)


def find_browser() -> str:
    """The host's Chromium, if it is where the sandbox can see it."""
    for path in (Path(found).resolve() for name in BROWSERS if (found := shutil.which(name))):
        if path.name != "snap" and any(map(path.is_relative_to, (*SYSTEM, Path("/opt")))):
            return str(path)
    raise Stop("untested.no_browser")


async def take_screenshot(
    worktree: Worktree, page: Demonstration, *, now: float, timeout: float
) -> tuple[Finished, bytes | None]:
    """Serve the page and take its picture. The page's clock stands at `now`."""
    browser, name = find_browser(), "screenshot.png"
    specs = map(importlib.util.find_spec, LIBRARIES)
    origins = [Path(each.origin) for each in specs if each and each.origin]
    libraries = [each.parent if each.name == "__init__.py" else each for each in origins]
    job = page.model_dump() | {
        "browser": browser,
        "now": now,
        "viewport": {"width": PAGE_WIDTH, "height": PAGE_HEIGHT},
        "output": str(worktree.sandbox.home_of(worktree.spec) / name),
    }
    # On the path from inside, so that the repo's own server doesn't inherit them.
    start = f"import runpy, sys; sys.path += {sorted({str(each.parent) for each in libraries})}; "
    start += f"runpy.run_path({str(CAMERA)!r}, run_name='__main__')"
    command = shlex.join([os.path.realpath(sys.executable), "-I", "-S", "-c", start, json.dumps(job)])
    readable = [*worktree.spec.readable, *libraries, CAMERA, Path(browser).parent]
    readable += filter(Path.exists, map(Path, SETTINGS))
    finished = await worktree.sandbox.run(command, replace(worktree.spec, readable=readable), timeout=timeout)
    if finished.status == NO_LAUNCH:
        raise Stop("untested.no_browser")
    png = read_inside(worktree.spec.home, worktree.spec.home / name, MAX_BYTES) if finished.ok else None
    return finished, png and _rewritten(png)


def really_differs(first: bytes, again: bytes, after: bytes) -> bool:
    """Whether `after` differs from the two pictures of the base anywhere but where they differ themselves."""
    from PIL import Image, ImageChops, ImageFilter

    def changed(one: bytes, other: bytes) -> Image.Image:
        difference = ImageChops.difference(*(Image.open(io.BytesIO(each)) for each in (one, other)))
        red, green, blue = difference.split()
        return ImageChops.lighter(ImageChops.lighter(red, green), blue).point(lambda value: 255 * (value > 0))

    noise = changed(first, again)
    for radius in ((NOISE_REACH[0], 0), (0, NOISE_REACH[1])):
        noise = noise.filter(ImageFilter.BoxBlur(radius)).point(lambda value: 255 * (value > 0))
    return ImageChops.subtract(changed(first, after), noise).getbbox() is not None


def _rewritten(png: bytes) -> bytes | None:
    """The picture as a plain PNG of the page's size. The repo's code could have replaced the file."""
    from PIL import Image

    try:
        with Image.open(io.BytesIO(png), formats=["PNG"]) as picture:
            if picture.size != (PAGE_WIDTH, PAGE_HEIGHT):
                return None
            picture.convert("RGB").save(plain := io.BytesIO(), "PNG")
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        return None
    return plain.getvalue()
