"""Whose name a task's commits bear, and whether the forge's rules will let them be pushed."""

from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from bot.config.model import Identity
from bot.domain.problems import Stop
from bot.forges import Forge, ForgeError, PushRules
from bot.runtime.active import ActiveRun
from bot.store.tables import KeyValue
from bot.workspace.git import Git, GitError

DCO_CONFIG = ".github/dco.yml"


class Committer(BaseModel):
    name: str
    email: str
    sign_off: bool = False

    @property
    def variables(self) -> dict[str, str]:
        """Give the committer as variables for git's environment."""
        fields = {"NAME": self.name, "EMAIL": self.email}
        return {f"GIT_{who}_{key}": value for who in ("AUTHOR", "COMMITTER") for key, value in fields.items()}

    def signed_off(self, message: str) -> str:
        trailer = f"Signed-off-by: {self.name} <{self.email}>"
        if not self.sign_off or trailer in message.split("\n"):
            return message
        # Trailers must share the last paragraph.
        joint = "\n" if "\n\nRequested-by:" in message else "\n\n"
        return f"{message.rstrip()}{joint}{trailer}\n"


async def choose_committer(
    identity: Identity, forge: Forge, rules: PushRules, git: Git, base: str
) -> Committer:
    """Choose the committer from the config, and take what it leaves out from the forge and the repo."""
    fields = identity.model_dump(include={"name", "email"})
    if "email" not in identity.model_fields_set:
        try:
            author = await forge.author()
        except ForgeError as error:
            if error.kind not in ("rights", "missing"):
                raise
            author = None
        fields |= author.model_dump(exclude=identity.model_fields_set) if author else {}
    sign_off = identity.sign_off
    if sign_off is None:
        sign_off = rules.signed_off or await git.read(base, DCO_CONFIG) is not None
    return Committer(**fields, sign_off=sign_off)


def check_rules(rules: PushRules, committer: Committer, branch: str, key: Path | None) -> None:
    """Stop if the forge would refuse this committer's push to the branch."""
    if rules.signed and not key:
        raise Stop("forge.must_sign")
    if rules.signed_off and not committer.sign_off:
        raise Stop("forge.must_sign_off")
    for rule in (each for each in rules.emails if not each.allows(committer.email)):
        raise Stop("forge.email_refused", email=committer.email, rule=str(rule))
    for rule in (each for each in rules.branches if not each.allows(branch)):
        raise Stop("forge.branch_refused", branch=branch, rule=str(rule))


def signing_options(key: Path | None) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The options that sign a commit with an SSH key: git's own, and those of `commit-tree`."""
    return (("-c", "gpg.format=ssh"), (f"-S{key}",)) if key else ((), ())


async def check_signing(key: Path | None, committer: Committer, git: Git, base: str) -> None:
    """Stop unless the key can sign a commit. Nothing refers to the commit that this makes."""
    if key:
        before, after = signing_options(key)
        try:
            await replace(git, env=committer.variables)(*before, "commit-tree", *after, f"{base}^{{tree}}")
        except GitError as error:
            raise Stop("forge.cannot_sign", detail=str(error)) from None


async def settle_committer(run: ActiveRun, branch: str, base: str) -> None:
    """Check the rules before money is spent, and store the committer: a commit must not need the forge."""
    identity, git = run.config.identity, run.mirror.git
    rules = await run.forge.rules(branch) or PushRules()
    committer = await choose_committer(identity, run.forge, rules, git, base)
    check_rules(rules, committer, branch, identity.signing_key)
    await check_signing(identity.signing_key, committer, git, base)
    with run.write() as session:
        session.merge(KeyValue(name=f"committer:{run.task.repo}", facts=committer.model_dump()))


def committer_of(run: ActiveRun) -> Committer:
    with run.db.read() as session:
        mark = session.get(KeyValue, f"committer:{run.task.repo}")
    identity = run.config.identity
    configured = Committer(name=identity.name, email=identity.email, sign_off=bool(identity.sign_off))
    return Committer.model_validate(mark.facts) if mark else configured
