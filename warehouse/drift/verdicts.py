"""Turns a run's comparisons into its status and its alerts."""

from dataclasses import dataclass
from typing import Literal

from nightcheck.schemas.errors import NightcheckError
from nightcheck.schemas.records import Alert, Run
from nightcheck.warehouse.drift import wording
from nightcheck.warehouse.drift.metrics import Comparison
from nightcheck.warehouse.drift.replay import replay
from nightcheck.warehouse.drift.statistics import Night
from nightcheck.warehouse.findings import store_alerts
from nightcheck.warehouse.home import Home
from nightcheck.warehouse.query import connect


@dataclass(frozen=True, kw_only=True)
class Drift:
    """How a run compares with its baseline. It is "ok" only if its pass rate was compared."""

    run_id: str
    status: Literal["ok", "alert", "no_baseline"]
    alerts: list[Alert]
    baseline_runs: int
    note: str


def check_drift(home: Home, run: Run) -> Drift:
    """Judges a stored run against the runs before it, and stores its alerts."""
    with connect(home) as connection:
        nights = replay(connection, run.run_id)
    if not nights:
        raise NightcheckError(f'The warehouse has no run "{run.run_id}".')
    [drift] = decide(run.suite, nights[-1:])
    store_alerts(home, run.run_id, drift.alerts)
    return drift


def decide(suite: str, nights: list[Night]) -> list[Drift]:
    """The verdicts on any number of nights, from a single validation."""
    alerts: dict[str, list[Alert]] = {night.run_id: [] for night in nights}
    rows = [(night.run_id, comparison) for night in nights for comparison in night.comparisons]
    if rows:
        from nightcheck.warehouse.drift.expectations import unexpected_rows

        for row in unexpected_rows([comparison for _, comparison in rows]):
            run_id, comparison = rows[row]
            alerts[run_id].append(_alert(run_id, suite, comparison))
    return [_drift(night, alerts[night.run_id]) for night in nights]


def _drift(night: Night, alerts: list[Alert]) -> Drift:
    return Drift(
        run_id=night.run_id,
        status="alert" if alerts else "ok" if night.compared_cases else "no_baseline",
        alerts=alerts,
        baseline_runs=night.baseline_runs,
        note=wording.note(night),
    )


def _alert(run_id: str, suite: str, comparison: Comparison) -> Alert:
    return Alert(
        run_id=run_id,
        suite=suite,
        metric=comparison.metric.name,
        case_id=comparison.case_id,
        baseline=comparison.baseline,
        observed=comparison.observed,
        p_value=comparison.p_value,
        message=wording.alert_message(comparison),
    )
