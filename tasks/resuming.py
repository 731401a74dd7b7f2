"""Takes a stored run up again, if its suite is still the same."""

from itertools import dropwhile
from pathlib import Path

from nightcheck.schemas.errors import NightcheckError, Place
from nightcheck.schemas.loading import load_suite
from nightcheck.schemas.records import Run, RunStatus
from nightcheck.tasks.checkout import frozen_fixtures, hash_of_fixtures
from nightcheck.tasks.earlier import Earlier
from nightcheck.tasks.files.archive import Archive
from nightcheck.tasks.live import mask_for, new_run
from nightcheck.tasks.model.endpoint import Endpoint
from nightcheck.tasks.plan import Plan, Selection, plan_suite
from nightcheck.warehouse.home import Home
from nightcheck.warehouse.query import query
from nightcheck.warehouse.runs import find_run, read_calls, read_outcomes, read_trials

_MUST_BE_THE_SAME = {
    "kind": "kind of target",
    "model": "model",
    "prompt_hash": "prompt",
    "skill_hash": "skill",
    "cases_hash": "cases",
    "checks_hash": "checks",
    "protocol_hash": "protocol",
    "tools_hash": "tools",
    "repeats": "repeats",
    "settings": "target's settings",
}
_LATEST = """
select run_id from runs
where suite = $suite and selection is not null and regraded_from is null
    and (len($variants::varchar[]) = 0 or list_contains($variants::varchar[], variant))
order by started_at desc limit 1
"""


def run_to_resume(
    home: Home, file: Path, run_id: str | None, variants: tuple[str, ...]
) -> Run | None:
    """None if the suite has never run."""
    suite = load_suite(file).name
    if run_id is None:
        if not (latest := query(home, _LATEST, {"suite": suite, "variants": list(variants)})):
            return None
        run_id = latest[0]["run_id"]
    run = find_run(home, run_id, suite=suite)
    if run.selection is None or run.regraded_from:
        raise NightcheckError(f"Run {run.run_id} called no target, so there is nothing to resume.")
    if run.status is RunStatus.RUNNING:
        # Its records are still in its journal, so all its trials would seem unmade.
        raise NightcheckError(
            f"Run {run.run_id} is still going, or could not be stored. "
            "Wait for it, stop its process, or make room on the disk."
        )
    return run


def plans_from(run: Run, file: Path) -> list[Plan]:
    """The run's plan, with the trials chosen then, and those that its command had after it."""
    plans = plan_suite(file, Selection.from_json(str(run.selection)))
    if rest := list(dropwhile(lambda plan: plan.variant != run.variant, plans)):
        return rest
    raise _changed(run, ["variants"], file)


def require_unchanged(run: Run, plan: Plan, home: Home, endpoint: Endpoint) -> None:
    """Trials of two different suites would make one meaningless rate."""
    today = new_run(plan)
    changed = [
        words
        for name, words in _MUST_BE_THE_SAME.items()
        if getattr(today, name) != getattr(run, name)
    ]
    if run.fixtures_hash and not changed:
        fixtures = frozen_fixtures(plan, Archive(home, mask_for(plan, endpoint)))
        changed += ["fixtures"] * (hash_of_fixtures(fixtures) != run.fixtures_hash)
    if changed:
        raise _changed(run, changed, plan.suite.file)


def earlier_part(home: Home, run: Run, plan: Plan, retry_errors: bool) -> Earlier:
    earlier = Earlier()
    earlier.add_calls(read_calls(home, run.run_id))
    outcomes, trials = read_outcomes(home, run.run_id), read_trials(home, run.run_id)
    earlier.add_trials(outcomes, trials, plan.related, retry_errors)
    return earlier


def _changed(run: Run, what: list[str], file: Path) -> NightcheckError:
    return NightcheckError(
        f"Run {run.run_id} cannot go on, since this has changed: the {', the '.join(what)}. "
        "Undo that, or start a new run.",
        Place(file),
    )
