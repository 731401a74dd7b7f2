"""The steps that give each trial its files."""

from nightcheck.schemas.records import TrialKey
from nightcheck.schemas.text import digest
from nightcheck.tasks.files.workdir import Workdir
from nightcheck.tasks.live import LiveRun
from nightcheck.tasks.shards import Shard


def snapshot_fixtures(live: LiveRun) -> None:
    """Freezes each fixture once, so that an edit during the run reaches no trial."""
    sources = live.plan.fixtures
    frozen = {source: live.archive.snapshot(source) for source in set(sources.values())}
    live.fixtures = {case_id: frozen[source] for case_id, source in sources.items()}
    live.run.fixtures_hash = digest(sorted(snapshot.revision for snapshot in frozen.values()))


def check_out(live: LiveRun, shard: Shard) -> dict[TrialKey, Workdir]:
    return {key: Workdir(live.fixture_of(key.case_id)) for key in shard.trials}
