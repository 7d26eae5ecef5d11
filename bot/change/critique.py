"""Iteration 0: a critique of the subtasks, before approval and before any change."""

from dataclasses import dataclass

import prompts
from bot.agents.answers import Critique
from bot.agents.roles import CRITIC
from bot.change.context import briefing
from bot.change.contract.ledger import Critiqued
from bot.change.contract.records import keep_ledger, ledger_of, terms_of
from bot.change.contract.terms import Terms, flaws, spec_gap
from bot.change.evidence import ledger_now, try_command
from bot.domain.plan import Plan
from bot.domain.problems import Problem
from bot.forges import sanitize
from bot.octospec import within_budget
from bot.runtime.active import ActiveRun
from bot.runtime.calls import consult

MAX_OBJECTION = 600


@dataclass
class Critic:
    """Criticises the drafts of a plan. The bot's checks and the engine can each send it back once."""

    run: ActiveRun
    drafts: int = 0
    had_flaws: bool = False
    critique: Critique | None = None

    async def objections(self, plan: Plan) -> list[str]:
        """List why the plan goes back. Also raises its risk if need be, and stops the run at a gap."""
        run, given, earlier = self.run, ledger_now(self.run).given, self.run.task.plan
        terms, objections = given or terms_of(plan), []
        self.drafts += 1
        name = f"draft {self.drafts} for instruction {run.instructions()[-1].id}"
        # Only a plan with subtasks is ever sent back, so a later draft with none has dropped them.
        dropped = [Problem(code="contract.no_subtasks")] if self.drafts > 1 else []
        if found := flaws(terms) if plan.subtasks else dropped:
            self._record(Critiqued(name=name, objections=(objections := [each.text() for each in found])))
            if self.had_flaws or given:
                raise spec_gap(found)
            self.had_flaws = True
            # The planner starts afresh each time, so it must hear again what it didn't mend.
            return objections + (_points(self.critique) if self.critique and not plan.subtasks else [])
        if plan.subtasks and not (earlier and earlier.subtasks == plan.subtasks):
            run.note("contract.critique", count=len(plan.subtasks))
            passing = await self._passing_on_base(terms)
            if not self.critique:
                objections = await self._consult(plan, passing, given=given is not None)
            notes = [f"The check of {each} passes before any change." for each in passing]
            self._record(Critiqued(name=name, objections=objections, notes=notes))
            if passing and (given or not objections):
                run.remark("contract.passes_on_base", ids=passing)
        if self.critique and self.critique.risk != "none" and plan.risk == "none":
            plan.risk, plan.tier = self.critique.risk, "full"
            plan.comprehension = plan.comprehension or self.critique.comprehension
        if given and objections:
            # There is no planner to send it back to, and its author has the last word.
            run.remark("contract.objections", objections=[sanitize(each) for each in objections[:3]])
            return []
        return objections

    async def _passing_on_base(self, terms: Terms) -> list[str]:
        run, ledger = self.run, ledger_now(self.run)
        new = [each for each in terms.subtasks if not ledger.latest(each)]
        commands = dict.fromkeys(each.verify for each in new)
        passes = {command: (await try_command(run, command, run.base)).ok for command in commands}
        return [each.id for each in new if passes[each.verify]]

    async def _consult(self, plan: Plan, passing: list[str], *, given: bool) -> list[str]:
        run, spec, asks = self.run, await self.run.spec(), self.run.instructions()
        rules = within_budget([rule for rule in spec.rules if rule.load_bearing]) if spec else []
        # No planner has weighed a person's contract against the load-bearing rules.
        if len(plan.subtasks) == 1 and not (given and rules):
            return []
        facts = {"plan": plan, "asks": asks, "passing": passing, "rules": rules}
        prompt = prompts.render("contract/critic.md", **await briefing(run), **facts)
        self.critique = await consult(run, CRITIC, f"critique-{asks[-1].id}", prompt, run.head)
        return _points(self.critique)

    def _record(self, entry: Critiqued) -> None:
        entry.name += f" in run {self.run.id}"
        with self.run.write() as session:
            ledger = ledger_of(session, self.run.task.id)
            if all(each.name != entry.name for each in ledger.critiques):
                ledger.critiques.append(entry)
                keep_ledger(session, self.run.task.id, ledger)


def _points(critique: Critique) -> list[str]:
    return [" ".join(each.split())[:MAX_OBJECTION] for each in critique.objections if each.strip()]
