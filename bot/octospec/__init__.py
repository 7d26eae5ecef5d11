"""octo-spec: the files that a repo keeps in `.octospec/`, in the layout of the version that it pins."""

from bot.octospec.brief import Approval, Brief, brief_path, task_files, wants_red_commit
from bot.octospec.documents import Files
from bot.octospec.global_rules import read_global_rules
from bot.octospec.learning import Learning, land_learning
from bot.octospec.manifest import Manifest, read_manifest
from bot.octospec.okf import lint
from bot.octospec.onboarding import onboarding_files
from bot.octospec.pull_request import fill_template, pull_request_template
from bot.octospec.rules import Rule, applying, within_budget
from bot.octospec.spec import Spec, read_spec

__all__ = [
    "Approval",
    "Brief",
    "Files",
    "Learning",
    "Manifest",
    "Rule",
    "Spec",
    "applying",
    "brief_path",
    "fill_template",
    "land_learning",
    "lint",
    "onboarding_files",
    "pull_request_template",
    "read_global_rules",
    "read_manifest",
    "read_spec",
    "task_files",
    "wants_red_commit",
    "within_budget",
]
