"""The step that turns evidence into verdicts."""

import asyncio

from nightcheck.schemas.records import TrialResult
from nightcheck.tasks.checks.evidence import Evidence
from nightcheck.tasks.invocation import finished
from nightcheck.tasks.layers import link, run_layers
from nightcheck.tasks.live import LiveRun
from nightcheck.tasks.plan import Plan
from nightcheck.tasks.user_code import call_in_thread
from nightcheck.tasks.verdict import conclude


async def grade(live: LiveRun, trials: list[Evidence]) -> None:
    link(trials)
    if live.halt.reason:
        # A trial whose partner was never run is not finished.
        related = live.plan.related
        trials = [each for each in trials if related[each.case.id] <= each.others.keys()]
    await finished([live.spawn(_grade_each(live, trials))])


async def _grade_each(live: LiveRun, trials: list[Evidence]) -> None:
    for evidence in trials:
        # In a thread, so that a slow check holds up neither the calls nor the end of the run.
        live.record(await asyncio.wrap_future(call_in_thread(_grade, live.plan, evidence)))


def _grade(plan: Plan, evidence: Evidence) -> TrialResult:
    return conclude(evidence, run_layers(plan.checks[evidence.case.id], evidence))
