"""The step that runs the free layers."""

import asyncio

from nightcheck.tasks.checks.evidence import Evidence
from nightcheck.tasks.invocation import finished
from nightcheck.tasks.layers import Grading, link
from nightcheck.tasks.live import LiveRun
from nightcheck.tasks.protocol.attempts import grade_attempts
from nightcheck.tasks.user_code import call_in_thread
from nightcheck.tasks.verdict import conclude


async def grade(live: LiveRun, trials: list[Evidence]) -> list[Grading]:
    """Records the verdicts that the free layers settle, and returns what awaits the judge."""
    link(trials)
    if live.halt.reason:
        # A trial whose partner was never run is not finished.
        related = live.plan.related
        trials = [each for each in trials if related[each.case.id] <= each.others.keys()]
    checks, has_protocol = live.plan.checks, live.plan.suite.protocol is not None
    standing = []

    async def grade_each() -> None:
        for evidence in trials:
            # In a thread, so that a slow check holds up neither the calls nor the end of the run.
            call = call_in_thread(grade_attempts, checks[evidence.case.id], evidence, has_protocol)
            grading: Grading = await asyncio.wrap_future(call)
            if grading.awaits_judge:
                standing.append(grading)
            else:
                live.record(conclude(grading))

    await finished([live.spawn(grade_each())])
    return standing
