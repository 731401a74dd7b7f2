"""Compares what is to be imported with what the warehouse holds."""

from collections.abc import Sequence
from dataclasses import replace

from nightcheck.schemas.errors import NightcheckError
from nightcheck.schemas.records import Run, TrialResult
from nightcheck.tasks.importing.trials import held_by_another
from nightcheck.warehouse.codec import storable
from nightcheck.warehouse.home import Home, run_key
from nightcheck.warehouse.imported import IMPORTED, Arrival, Records
from nightcheck.warehouse.query import query
from nightcheck.warehouse.shards import read_records
from nightcheck.warehouse.tables import CALLS, OUTCOMES, RUNS, TRIALS


def what_is_new(home: Home, arrivals: Sequence[Arrival]) -> list[Arrival]:
    """Those that change anything. One that adds to a stored run brings that run's trials along."""
    rows = query(home, "select run_id, suite, variant, environment from runs")
    held = {row["run_id"]: (row["suite"], row["variant"], row["environment"]) for row in rows}
    new = []
    for arrival in arrivals:
        run = arrival.run
        if (stored := held.get(storable(run.run_id))) is None:
            new.append(arrival)
        elif stored != (run.suite, run.variant, run.environment):
            [old] = read_records(home, RUNS, run_key(run.run_id))
            new += filter(None, [_added_to(old, arrival, home)])
    return new


def _added_to(old: Run, arrival: Arrival, home: Home) -> Arrival | None:
    run, key = arrival.run, run_key(old.run_id)
    if (old.suite, old.variant) != (run.suite, run.variant):
        raise held_by_another(run.run_id, (old.suite, old.variant), arrival.place)
    if old.kind != IMPORTED or old.regraded_from:
        message = f'Run "{run.run_id}" was made by nightcheck itself. Give this one another "run".'
        raise NightcheckError(message, arrival.place)
    given = arrival.records()
    stored = {trial.key: trial for trial in read_records(home, TRIALS, key)}
    for trial in given.trials:
        if trial.key in stored and _as_given(stored[trial.key]) != _as_given(trial):
            raise NightcheckError(
                f'Run "{run.run_id}" already holds another result for repeat {trial.repeat} of '
                f'case "{trial.case_id}". Stored results are never changed: use a new "run".',
                arrival.place,
            )
    if not (trials := [trial for trial in given.trials if trial.key not in stored]):
        return None
    added = {trial.key for trial in trials}
    records = Records(
        [*stored.values(), *trials],
        [*read_records(home, OUTCOMES, key), *(o for o in given.outcomes if o.key in added)],
        [
            *read_records(home, CALLS, key),
            *(call for call in given.calls if (call.case_id, call.repeat) in added),
        ],
    )
    grown = replace(
        run,
        model=run.model if run.model == old.model else None,
        started_at=min(run.started_at, old.started_at),
        finished_at=max(filter(None, [run.finished_at, old.finished_at])),
        planned_trials=len(records.trials),
        repeats=max(run.repeats, old.repeats),
        warnings=list(dict.fromkeys([*old.warnings, *run.warnings])),
    )
    return Arrival(grown, arrival.place, lambda: records)


def _as_given(trial: TrialResult) -> tuple[object, ...]:
    return trial.verdict, trial.input, trial.expected, trial.output, trial.seconds
