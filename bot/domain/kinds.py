"""The kinds of task, run, wait and result. These values are stored, and a feature may add its own."""

from enum import StrEnum

# In place of a repo, for a feature's task that has none of its own. No repo can have this name.
NO_REPO = "(loop)"


class TaskKind(StrEnum):
    CHANGE = "change"
    INSPECT = "inspect"
    ONBOARD = "onboard"
    PREPARE = "prepare"
    RULE = "rule"


class Cause(StrEnum):
    """Why a run was started."""

    REQUEST = "request"
    FOLLOW_UP = "follow-up"
    RETRY = "retry"
    REWORK = "rework"
    RECHECK = "recheck"
    TICKET = "ticket"
    MERGE = "merge"
    CLOSE_OUT = "close-out"


class WaitKind(StrEnum):
    PLAN = "plan"
    PLAN_FIRST = "plan_first"
    HOLD = "hold"
    CI_EDIT = "ci_edit"
    QUESTION = "question"
    ONBOARDING = "onboarding"


class ResultShape(StrEnum):
    """Names the text in `prompts/chat` that tells of a result."""

    STOPPED = "stopped"
    READY = "ready"
    DRAFT = "draft"
    UNTESTED = "untested.result"
    UNCHANGED = "model.unchanged"
    NOTHING_TO_CHANGE = "nothing_to_change"
    ANSWERED = "answered"
    PREPARED = "prepared"
    ONBOARDED = "onboarded"
    ALREADY_ONBOARDED = "already_onboarded"
    RULE_ADDED = "rules.added"
    RULE_KNOWN = "rules.known"
    RECHECKED = "rechecked"
    TICKET = "ticket"
    MERGE_QUEUED = "forge.queued"
    CLOSED_OUT = "closed_out"
