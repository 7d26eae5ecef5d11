"""Bundles the loop editor when the package is built. Without it, everything else still installs."""

import hashlib
import shutil
import subprocess
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

EDITOR = "handlers/features/loops/editor"
PATIENCE_SECONDS = 300


def sources(editor: Path) -> list[Path]:
    settings = [editor / name for name in (".npmrc", "package.json", "package-lock.json", "tsconfig.json")]
    return [*settings, *sorted(path for path in (editor / "src").rglob("*") if path.is_file())]


def bundle(editor: Path, npm: str) -> None:
    """Bring `static` up to date. The work is done elsewhere, so that no node_modules is left behind."""
    static = editor / "static"
    stamp = static / "sources.sha256"
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources(editor))).hexdigest()
    if stamp.exists() and stamp.read_text() == digest:
        return
    shutil.rmtree(static, ignore_errors=True)
    with tempfile.TemporaryDirectory() as folder:
        for path in sources(editor):
            copy = Path(folder, path.relative_to(editor))
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
        for words in (["ci", "--omit=dev", "--prefer-offline", "--fetch-retries=0"], ["run", "build"]):
            subprocess.run([npm, *words], cwd=folder, check=True, timeout=PATIENCE_SECONDS)
        shutil.copytree(Path(folder, "static"), static)
    stamp.write_text(digest)


class EditorHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        if not Path(self.root, EDITOR).exists():  # the loops feature was removed
            return
        build_data["artifacts"].append(f"/{EDITOR}/static")
        if not (npm := shutil.which("npm")):
            self.app.display_warning("The loop editor was not built: install Node.js and npm, and reinstall.")
            return
        try:
            bundle(Path(self.root, EDITOR), npm)
        except (OSError, subprocess.SubprocessError) as error:
            self.app.display_warning(f"The loop editor was not built: {error} Mend that, and reinstall.")
