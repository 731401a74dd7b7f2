"""Starts a job from ordinary, blocking code."""

from nightcheck.flows.chain import Steps, run_chain
from nightcheck.flows.job import Job, Result
from nightcheck.flows.server import Server
from nightcheck.tasks.live import new_run


def launch(job: Job, server: Server | None) -> Result:
    """As a Prefect flow run on the server. With none, the same steps are called directly."""

    async def work() -> Result:
        if server is None:
            return await run_chain(job, new_run(job.plan), Steps())
        # Loaded while the server starts, which takes longer still.
        from nightcheck.flows.prefect_flow import run_flow

        await server.wait_until_ready(job.interrupts)
        return await run_flow(job, new_run(job.plan), server.api_url)

    return job.interrupts.run(work)
