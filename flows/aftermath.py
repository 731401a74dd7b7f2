"""What follows a nightly run."""

import asyncio
from dataclasses import replace

from nightcheck.flows.job import Job, Result
from nightcheck.flows.steps import Steps
from nightcheck.schemas.records import Run
from nightcheck.tasks.report.summary import summarize


async def follow_up(job: Job, run: Run, result: Result, steps: Steps) -> Result:
    # Their libraries would add half a second to every plain run.
    from nightcheck.tasks.report.html import write_report
    from nightcheck.warehouse.drift import check_drift

    home = job.means.home
    drift = await steps.take("drift", lambda: asyncio.to_thread(check_drift, home, run))
    report = await steps.take("report", lambda: asyncio.to_thread(write_report, home, run.run_id))
    return replace(result, summary=summarize(home, run.run_id), drift=drift, report=report)
