"""The steps that give each trial its files."""

from collections.abc import Iterable, Mapping

from nightcheck.schemas.records import TrialKey
from nightcheck.schemas.text import digest
from nightcheck.tasks.files.archive import Archive, Snapshot
from nightcheck.tasks.files.workdir import Workdir
from nightcheck.tasks.live import LiveRun
from nightcheck.tasks.plan import Plan


def frozen_fixtures(plan: Plan, archive: Archive) -> dict[str, Snapshot]:
    """By case id. Each is frozen once, so that an edit during the run reaches no trial."""
    frozen = {source: archive.snapshot(source) for source in set(plan.fixtures.values())}
    return {case_id: frozen[source] for case_id, source in plan.fixtures.items()}


def hash_of_fixtures(fixtures: Mapping[str, Snapshot]) -> str:
    return digest(sorted({snapshot.revision for snapshot in fixtures.values()}))


def check_out(live: LiveRun, trials: Iterable[TrialKey]) -> dict[TrialKey, Workdir]:
    return {key: Workdir(live.fixture_of(key.case_id)) for key in trials}
