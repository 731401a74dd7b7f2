"""The step that reads a stored trial's evidence back, in place of invoking its target."""

from collections.abc import Mapping

from nightcheck.schemas.records import Outcome, Problem, TrialKey, Verdict
from nightcheck.tasks.checks.evidence import Evidence
from nightcheck.tasks.files.tree import Tree
from nightcheck.tasks.live import LiveRun


def recall(live: LiveRun, outcomes: Mapping[TrialKey, Outcome], key: TrialKey) -> Evidence:
    outcome = outcomes[key]
    fixture = Tree()
    try:
        if outcome.fixture_revision:
            fixture = live.archive.fixture(outcome.fixture_revision)
    except OSError as error:
        reason = f"The stored fixture cannot be read: {error}."
        outcome.problem = Problem(Verdict.ERROR, "unknown_evidence", reason)
    files = fixture.with_changes(live.archive.changes(outcome.files))
    live.record(outcome)
    case, output_file = live.plan.cases[key.case_id], live.plan.target.output_file
    return Evidence(case, outcome, fixture, files, output_file, stored=True)
