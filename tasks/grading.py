"""The step that turns outcomes into verdicts."""

import asyncio
from contextlib import suppress

from nightcheck.schemas.records import Outcome, TrialResult
from nightcheck.tasks.checks.evidence import Evidence
from nightcheck.tasks.halt import HaltedError
from nightcheck.tasks.layers import run_layers
from nightcheck.tasks.live import LiveRun
from nightcheck.tasks.plan import Plan
from nightcheck.tasks.verdict import conclude


async def grade(live: LiveRun, outcomes: list[Outcome]) -> None:
    # In a thread, so that a slow check does not hold up the calls of other shards.
    results = await asyncio.to_thread(lambda: [_grade(live.plan, each) for each in outcomes])
    with suppress(HaltedError):
        for result in results:
            live.record(result)


def _grade(plan: Plan, outcome: Outcome) -> TrialResult:
    evidence = Evidence(plan.cases[outcome.case_id], outcome)
    return conclude(evidence, run_layers(plan.checks[outcome.case_id], evidence))
