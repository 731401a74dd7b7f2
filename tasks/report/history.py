"""The runs that a run is compared with, and what has changed since the last of them."""

from dataclasses import dataclass

from nightcheck.schemas.records import RunStatus
from nightcheck.tasks.report.source import Source
from nightcheck.warehouse.query import Row

EARLIER_RUNS = 30

_NIGHTS = f"""
select runs.*, cases, pass_rate, cost_per_trial, cache_hit_rate
from runs join run_stats using (run_id)
semi join (from runs where run_id = $run_id) as this
    on runs.suite = this.suite and runs.variant = this.variant and runs.simulated = this.simulated
    and (
        runs.run_id = this.run_id
        or runs.started_at < this.started_at and runs.whole and runs.status = 'complete'
    )
order by runs.started_at desc, run_id desc limit {EARLIER_RUNS + 1}
"""
# A case that was added or edited has no former self.
_SHARED_CASES = """
select case_id, old.passed as passed_before, old.passed + old.failed as judged_before,
    new.passed, new.passed + new.failed as judged, new.pass_rate - old.pass_rate as shift
from (from case_stats where run_id = $run_id) as new
join (from case_stats where run_id = $previous) as old using (case_id)
where new.case_hash is not distinct from old.case_hash and shift is not null
order by abs(shift) desc, shift, case_id
"""
_OF_THE_TARGET = {"model": "model", "prompt_hash": "prompt", "skill_hash": "skill"}
# These follow from the cases that were chosen, so they differ in any filtered run.
_OF_THE_CASES = {"cases_hash": "cases", "fixtures_hash": "fixture", "checks_hash": "checks"}


@dataclass(frozen=True, kw_only=True)
class Changes:
    previous: Row
    # Of the cases that both runs judged, unedited. The rates are None if there are none.
    shared_cases: int
    pass_rates: tuple[float, float] | None
    costs_per_trial: tuple[float, float] | None
    # The largest move first.
    moved: list[Row]
    compared: list[str]
    differing: list[str]


def read_nights(source: Source) -> list[Row]:
    """The earlier whole runs of the same suite, variant and simulated-ness, and then this one."""
    return source.ask(_NIGHTS)[::-1]


def is_whole(run: Row) -> bool:
    return bool(run["whole"] and run["status"] == RunStatus.COMPLETE)


def read_changes(source: Source, nights: list[Row]) -> Changes | None:
    if len(nights) < 2:
        return None
    previous, this = nights[-2:]
    shared = source.ask(_SHARED_CASES, previous=previous["run_id"])
    costs = previous["cost_per_trial"], this["cost_per_trial"]
    parts = _OF_THE_TARGET | (_OF_THE_CASES if this["whole"] else {})
    parts = {column: name for column, name in parts.items() if previous[column] or this[column]}
    return Changes(
        previous=previous,
        shared_cases=len(shared),
        pass_rates=(_rate(shared, "_before"), _rate(shared, "")) if shared else None,
        costs_per_trial=costs if is_whole(this) and None not in costs and any(costs) else None,
        moved=[case for case in shared if case["shift"]],
        compared=list(parts.values()),
        differing=[name for column, name in parts.items() if previous[column] != this[column]],
    )


def _rate(cases: list[Row], when: str) -> float:
    passed: int = sum(case[f"passed{when}"] for case in cases)
    judged: int = sum(case[f"judged{when}"] for case in cases)
    return passed / judged
