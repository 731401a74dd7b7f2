"""The order of the steps. It is written once, and runs with Prefect or without."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from typing import Any, TypeVar

from nightcheck.flows.job import Job, Result
from nightcheck.schemas.records import Outcome, Run, TrialKey
from nightcheck.tasks.checkout import check_out, snapshot_fixtures
from nightcheck.tasks.checks.evidence import Evidence
from nightcheck.tasks.grading import grade
from nightcheck.tasks.invocation import invoke, warm
from nightcheck.tasks.judging.step import judge
from nightcheck.tasks.landing import land
from nightcheck.tasks.live import LiveRun
from nightcheck.tasks.recall import recall
from nightcheck.tasks.report.summary import summarize
from nightcheck.tasks.shards import Shard, cut_into_shards
from nightcheck.warehouse.journal import Journal

T = TypeVar("T")


class Steps:
    """Takes each step by plainly calling it."""

    async def take(self, name: str, work: Callable[[], Awaitable[T]], label: str = "") -> T:
        return await work()


async def run_chain(job: Job, run: Run, steps: Steps) -> Result:
    job.plan.surroundings.code.activate()
    with Journal(job.home, run) as journal:
        live = LiveRun(job.plan, run, job.home, journal, job.endpoint, job.concurrency)
        guard = asyncio.create_task(job.interrupts.enforce(live))
        try:
            with job.watch(live):
                if stored := job.stored:
                    await _each_shard(live, lambda s: _regrade_shard(live, s, steps, stored))
                else:
                    await _fan_out(live, steps)
        finally:
            guard.cancel()
            await live.close()
        await steps.take("land", lambda: asyncio.to_thread(land, live))
    drift = report = None
    if job.nightly and not job.interrupts.count:
        # Their libraries would add half a second to every plain run.
        from nightcheck.tasks.report.html import write_report
        from nightcheck.warehouse.drift import check_drift

        drift = await steps.take("drift", lambda: asyncio.to_thread(check_drift, job.home, run))
        report = await steps.take(
            "report", lambda: asyncio.to_thread(write_report, job.home, run.run_id)
        )
    halted_because = live.mask.record(live.halt.reason)
    summary = summarize(job.home, run.run_id)
    return Result(summary, halted_because, live.halt.exit_code, drift, report)


async def _fan_out(live: LiveRun, steps: Steps) -> None:
    if live.plan.fixtures:
        await steps.take("snapshot", lambda: asyncio.to_thread(snapshot_fixtures, live))
    if live.plan.trial_count > 1 and (request := live.plan.runner.warming_request()):
        await steps.take("warm", lambda: warm(live, request))
    await _each_shard(live, lambda shard: _run_shard(live, shard, steps))


async def _each_shard(live: LiveRun, work: Callable[[Shard], Coroutine[Any, Any, None]]) -> None:
    try:
        async with asyncio.TaskGroup() as shards:
            ahead: Shard | None = None
            for shard in cut_into_shards(live.plan):
                if live.halt.reason:
                    break
                shards.create_task(work(shard))
                # One shard waits in line, so that no slot stands empty while a task starts.
                if ahead:
                    await ahead.all_started.wait()
                ahead = shard
    except ExceptionGroup as group:
        raise group.exceptions[0] from None


async def _run_shard(live: LiveRun, shard: Shard, steps: Steps) -> None:
    workdirs = {}
    if live.plan.runner.runs_a_program:
        workdirs = await steps.take(
            "checkout", lambda: asyncio.to_thread(check_out, live, shard), shard.label
        )
    try:
        trials = await steps.take("invoke", lambda: invoke(live, shard, workdirs), shard.label)
    finally:
        for workdir in workdirs.values():
            await asyncio.to_thread(workdir.remove)
    await _grade_shard(live, shard, steps, trials)


async def _regrade_shard(
    live: LiveRun, shard: Shard, steps: Steps, outcomes: Mapping[TrialKey, Outcome]
) -> None:
    trials = [recall(live, outcomes, key) for key in shard.trials]
    await _grade_shard(live, shard, steps, trials)
    shard.all_started.set()


async def _grade_shard(live: LiveRun, shard: Shard, steps: Steps, trials: list[Evidence]) -> None:
    standing = await steps.take("layers", lambda: grade(live, trials), shard.label)
    if standing:
        await steps.take("judge", lambda: judge(live, standing), shard.label)
