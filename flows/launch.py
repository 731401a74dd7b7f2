"""Starts a job from ordinary, blocking code."""

from nightcheck.flows.chain import Steps, run_chain
from nightcheck.flows.job import Job, Result
from nightcheck.flows.server import Server


def launch(job: Job, server: Server | None) -> Result:
    """As a Prefect flow run on the server. With none, the same steps are called directly."""

    async def work() -> Result:
        if server is None:
            return await run_chain(job, job.open_run(), Steps())
        # Loaded while the server starts, which takes longer still.
        from nightcheck.flows.prefect_flow import run_flow

        await server.wait_until_ready(job.interrupts)
        return await run_flow(job, job.open_run(), server.api_url)

    return job.interrupts.run(work)
