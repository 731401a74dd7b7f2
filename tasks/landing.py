"""The step that closes a run and publishes it in the warehouse."""

from nightcheck.schemas.records import RunStatus, now
from nightcheck.tasks.live import LiveRun


def land(live: LiveRun) -> None:
    run = live.run
    whole = live.tally.verdicts.total() == run.planned_trials
    run.status = RunStatus.COMPLETE if whole else RunStatus.STOPPED
    run.stopped_because = None if whole else live.mask.record(live.halt.reason)
    run.finished_at = now()
    live.journal.land(run)
