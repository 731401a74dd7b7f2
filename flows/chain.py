"""The order of the steps. It is written once, and runs with Prefect or without."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from nightcheck.flows.job import Job, Result
from nightcheck.schemas.records import Run
from nightcheck.tasks.grading import grade
from nightcheck.tasks.invocation import invoke, warm
from nightcheck.tasks.landing import land
from nightcheck.tasks.live import LiveRun
from nightcheck.tasks.report.html import write_report
from nightcheck.tasks.report.summary import summarize
from nightcheck.tasks.shards import Shard, cut_into_shards
from nightcheck.warehouse.drift import check_drift
from nightcheck.warehouse.journal import Journal

T = TypeVar("T")


class Steps:
    """Takes each step by plainly calling it."""

    async def take(self, name: str, work: Callable[[], Awaitable[T]], label: str = "") -> T:
        return await work()


async def run_chain(job: Job, run: Run, steps: Steps) -> Result:
    job.plan.code.activate()
    with Journal(job.home, run) as journal:
        live = LiveRun(job.plan, run, journal, job.endpoint, job.concurrency)
        guard = asyncio.create_task(job.interrupts.enforce(live))
        try:
            with job.watch(live):
                await _fan_out(live, steps)
        finally:
            guard.cancel()
            await live.gateway.close()
        await steps.take("land", lambda: asyncio.to_thread(land, live))
    drift = report = None
    if job.nightly and not job.interrupts.count:
        drift = await steps.take("drift", lambda: asyncio.to_thread(check_drift, job.home, run))
        report = await steps.take(
            "report", lambda: asyncio.to_thread(write_report, job.home, run.run_id)
        )
    halted_because = live.mask.record(live.halt.reason)
    summary = summarize(job.home, run.run_id)
    return Result(summary, halted_because, live.halt.exit_code, drift, report)


async def _fan_out(live: LiveRun, steps: Steps) -> None:
    if live.plan.trial_count > 1 and (request := live.plan.runner.warming_request()):
        await steps.take("warm", lambda: warm(live, request))
    async with asyncio.TaskGroup() as shards:
        ahead: Shard | None = None
        for shard in cut_into_shards(live.plan):
            if live.halt.reason:
                break
            shards.create_task(_run_shard(live, shard, steps))
            # One shard waits in line, so that no slot stands empty while a task starts.
            if ahead:
                await ahead.all_started.wait()
            ahead = shard


async def _run_shard(live: LiveRun, shard: Shard, steps: Steps) -> None:
    outcomes = await steps.take("invoke", lambda: invoke(live, shard), shard.label)
    await steps.take("layers", lambda: grade(live, outcomes), shard.label)
