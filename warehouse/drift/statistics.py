"""Runs the SQL that compares nights with their baselines."""

from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files

from nightcheck.warehouse.drift import metrics
from nightcheck.warehouse.drift.metrics import Comparison
from nightcheck.warehouse.query import Connection, Params, Row

BASELINE_RUNS = 28
LEAST_RUNS = 7
# The share of their cases that two runs need in common for their cost and the like to compare.
LEAST_OVERLAP = 0.95


@dataclass(kw_only=True)
class Night:
    """A run, numbered from 1 within its history, and how it compares with its baseline."""

    number: int
    run_id: str
    # Both whole and complete.
    whole: bool
    judged: int
    cases: int
    baseline_runs: int = 0
    compared_cases: int = 0
    comparisons: list[Comparison] = field(default_factory=list)

    @property
    def eligible(self) -> bool:
        """Whether it enters later baselines, unless it raises an alert."""
        return self.whole and self.judged > 0


def load_nights(connection: Connection, run_id: str) -> list[Night]:
    """The run's history, ending with itself. The connection keeps it for `compare`."""
    connection.query(_sql("nights"), {"run_id": run_id})
    connection.query(_sql("counts"))
    connection.query(_sql("macros"))
    listing = "select night as number, run_id, whole, judged, cases from nights order by night"
    return [Night(**row) for row in connection.query(listing)]


def compare(connection: Connection, nights: list[Night], sound: list[int]) -> list[Night]:
    """Consecutive nights, each compared with the latest of the `sound` nights before it."""
    span = {"first": nights[0].number, "last": nights[-1].number}
    connection.query(_sql("baselines"), {**span, "sound": sound, "size": BASELINE_RUNS})
    connection.query(_sql("pools"))
    sizes = dict(connection.table("select night, count(*) from baselines group by night")[1])
    compared = {
        night.number: replace(night, baseline_runs=sizes.get(night.number, 0), comparisons=[])
        for night in nights
    }
    for row in _figures(connection, "pass_rate", {"least": LEAST_RUNS}):
        compared[row["night"]].compared_cases = row["cases"]
        compared[row["night"]].comparisons.append(_pass_rate(row))
    for row in _figures(connection, "case_pass_rate", {"notable": metrics.CASES_ALPHA}):
        night = compared[row.pop("night")]
        if night.compared_cases:
            alpha = metrics.CASES_ALPHA / night.compared_cases
            night.comparisons.append(Comparison(metric=metrics.CASE_PASS_RATE, alpha=alpha, **row))
    for row in _figures(connection, "levels", {"least": LEAST_RUNS, "overlap": LEAST_OVERLAP}):
        compared[row["night"]].comparisons.append(_level(row))
    return list(compared.values())


def _pass_rate(row: Row) -> Comparison:
    return Comparison(
        metric=metrics.PASS_RATE,
        runs=row["runs"],
        baseline=row["baseline"],
        observed=row["observed"],
        p_value=metrics.pass_rate_p(row["surplus"], row["variance"], row["phi"]),
        alpha=metrics.PASS_RATE_ALPHA,
    )


def _level(row: Row) -> Comparison:
    metric = metrics.LEVELS[row["metric"]]
    worsening = metric.worsening(row["baseline"], row["observed"])
    deviation = max(row["deviation"], metric.resolution(row["trials"]))
    return Comparison(
        metric=metric,
        runs=row["runs"],
        baseline=row["baseline"],
        observed=row["observed"],
        p_value=metrics.prediction_p(worsening, deviation, row["runs"]),
        alpha=metrics.LEVEL_ALPHA,
    )


def _figures(connection: Connection, name: str, params: Params) -> list[Row]:
    """Rounded, since DuckDB adds in no fixed order and a run judged twice must come out alike."""
    return [
        {
            key: float(f"{cell:.9g}") if isinstance(cell, float) else cell
            for key, cell in row.items()
        }
        for row in connection.query(_sql(name), params)
    ]


@cache
def _sql(name: str) -> str:
    return files(__package__).joinpath("sql", f"{name}.sql").read_text(encoding="utf-8")
