"""The step that turns evidence into verdicts."""

import asyncio
from contextlib import suppress

from nightcheck.schemas.records import TrialResult
from nightcheck.tasks.checks.evidence import Evidence
from nightcheck.tasks.halt import HaltedError
from nightcheck.tasks.layers import link, run_layers
from nightcheck.tasks.live import LiveRun
from nightcheck.tasks.plan import Plan
from nightcheck.tasks.verdict import conclude


async def grade(live: LiveRun, trials: list[Evidence]) -> None:
    link(trials)
    if live.halt.reason:
        # A trial whose partner was never run is not finished.
        related = live.plan.related
        trials = [each for each in trials if related[each.case.id] <= each.others.keys()]
    # In a thread, so that a slow check does not hold up the calls of other shards.
    results = await asyncio.to_thread(lambda: [_grade(live.plan, each) for each in trials])
    with suppress(HaltedError):
        for result in results:
            live.record(result)


def _grade(plan: Plan, evidence: Evidence) -> TrialResult:
    return conclude(evidence, run_layers(plan.checks[evidence.case.id], evidence))
