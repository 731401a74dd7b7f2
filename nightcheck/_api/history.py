"""`drift` and `report`: questions about runs that are stored."""

from dataclasses import asdict
from pathlib import Path

from nightcheck._api.arguments import Answer, StrPath
from nightcheck.schemas.errors import ExitCode
from nightcheck.warehouse.home import Home
from nightcheck.warehouse.query import jsonable
from nightcheck.warehouse.runs import find_run


def drift(
    run: str | None = None, *, suite: str | None = None, home: StrPath | None = None
) -> Answer:
    """Judges a run, by default the latest, against the runs before it, and stores its alerts."""
    from nightcheck.warehouse.drift import check_drift

    place = Home.find(home)
    judged = find_run(place, run, suite=suite)
    found = check_drift(place, judged)
    row = {"suite": judged.suite, "variant": judged.variant, "simulated": judged.simulated}
    return {
        "runs": jsonable([asdict(found) | row]),
        "exit_code": int(ExitCode.WORSE if found.alerts else ExitCode.OK),
    }


def report(
    run: str | None = None, *, out: StrPath | None = None, home: StrPath | None = None
) -> Answer:
    """Writes a run, by default the latest, as one HTML file."""
    from nightcheck.tasks.report.html import write_report

    place = Home.find(home)
    run_id = find_run(place, run).run_id
    return {
        "run_id": run_id,
        "report": str(write_report(place, run_id, Path(out) if out else None)),
    }
