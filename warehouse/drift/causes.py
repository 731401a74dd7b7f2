"""Makes an alert say which cases moved, how their answers read, and what had changed."""

import json
from collections.abc import Mapping
from typing import Any

from nightcheck.schemas.records import Alert, Run
from nightcheck.warehouse.drift import wording
from nightcheck.warehouse.drift.statistics import sql
from nightcheck.warehouse.query import Connection

MOST_CASES = 10
EXAMPLE_LENGTH = 500
# A change can take a night or two to show, by when the latest of the baseline has it too.
LATEST_RUNS = 3

_RECORDED = {
    "model": "model",
    "prompt": "prompt_hash",
    "skill": "skill_hash",
    "cases": "cases_hash",
    "fixture": "fixtures_hash",
    "checks": "checks_hash",
    "protocol": "protocol_hash",
    "environment": "environment",
}
_RECORDED_APART = {"model", "prompt", "system_file", "skill", "fixture"}


def explain(
    connection: Connection, runs: Mapping[str, Run], alerts: list[tuple[Alert, list[str]]]
) -> None:
    """Completes each alert, given the ids of the runs that it was compared with, oldest first."""
    if not alerts:
        return
    asked = [
        {
            "number": number,
            "run_id": alert.run_id,
            "metric": alert.metric,
            "only_case": alert.case_id,
            "earlier": earlier,
        }
        for number, (alert, earlier) in enumerate(alerts)
    ]
    params = {
        "alerts": json.dumps(asked),
        "runs": list({each for alert, earlier in alerts for each in (alert.run_id, *earlier)}),
        "most": MOST_CASES,
        "length": EXAMPLE_LENGTH,
    }
    for row in connection.query(sql("moved"), params):
        alert = alerts[row["number"]][0]
        if not alert.moved_cases:
            alert.example_before, alert.example_after = row["example_before"], row["example_after"]
        alert.moved_cases.append(row["case_id"])
    for alert, earlier in alerts:
        run, latest = runs[alert.run_id], [runs[each] for each in earlier[-LATEST_RUNS:]]
        differing = {name for other in latest for name in _differences(run, other)}
        alert.changed = [name for name in (*_RECORDED, "settings") if name in differing]
        alert.message += f" {wording.causes(alert, [run, *latest])}"


def _differences(run: Run, other: Run) -> list[str]:
    # An imported run records little, and what it leaves out has not thereby changed.
    both_ours = run.settings and other.settings
    ours, theirs = _materials(run), _materials(other)
    return [
        name
        for name in ours
        if ours[name] != theirs[name] and (both_ours or (ours[name] and theirs[name]))
    ]


def _materials(run: Run) -> dict[str, Any]:
    settings = json.loads(run.settings or "{}")
    return {name: getattr(run, field) for name, field in _RECORDED.items()} | {
        "settings": {key: value for key, value in settings.items() if key not in _RECORDED_APART}
    }
