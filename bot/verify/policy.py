"""What a change is judged by. It comes from the config or the base commit, never from the change."""

from pydantic import BaseModel

from bot.verify.verdict import ChangeClass


class Policy(BaseModel):
    gates: list[str]
    change_class: ChangeClass = "behavior"
    protected: list[str] = []  # globs
    junit: list[str] = []
    gate_seconds: float = 900
    hunk_seconds: float = 60
    paperwork: list[str] = []  # exact paths that the bot itself wrote
