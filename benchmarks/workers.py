"""A team's bot as one process on SQLite, or as two on PostgreSQL, each with a data folder of its own."""

import signal

from benchmarks.stage import within
from tests.launcher import launch
from tests.team import PATIENCE


class Workers:
    def __init__(self, team):
        self.team = team
        self.is_shared = "database_url" in team.config
        self.folders = [team.data, team.folder / "second-machine"][: 1 + self.is_shared]
        self.processes = {}

    async def start(self, number):
        team, before = self.team, self.count_logged("working")
        team.write_config()
        env = team.env | {"OCTO_CODE_DATA_DIR": str(self.folders[number])}
        command = ["worker" if number else "serve"]
        self.processes[number] = process = await launch(command, team.home, env, out=team.log, err=team.log)
        await within(PATIENCE, lambda: self.count_logged("working") > before or number in self.ended)
        assert self.count_logged("working") > before, f"the bot did not start: status {process.returncode}"

    async def stop(self, number, how=signal.SIGTERM):
        """Whether the signal ended it with status 0."""
        process = self.processes[number]
        if process.returncode is None:
            process.send_signal(how)
        if not await within(PATIENCE, lambda: process.returncode is not None):
            process.send_signal(signal.SIGKILL)
        return await process.wait() == 0

    @property
    def ended(self):
        return [number for number, process in self.processes.items() if process.returncode is not None]

    def count_logged(self, event):
        """A full disk cuts lines short, so they aren't read as JSON."""
        return self.team.log.read_text().count(f'"event": "{event}"') if self.team.log.exists() else 0
