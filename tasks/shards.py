"""Cuts a run into shards: the pieces of work that pass through the steps together."""

import asyncio
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

from nightcheck.schemas.records import TrialKey
from nightcheck.tasks.plan import Plan

# A Prefect task costs as much CPU as six model calls, so a shard holds many trials.
SHARDS_WANTED = 10
SMALLEST, LARGEST = 10, 200


@dataclass
class Shard:
    label: str
    trials: list[TrialKey]
    all_started: asyncio.Event = field(default_factory=asyncio.Event)


def cut_into_shards(plan: Plan) -> Iterator[Shard]:
    size = max(SMALLEST, min(LARGEST, plan.trial_count // SHARDS_WANTED))
    trials, done = plan.trials(), 0
    while batch := list(itertools.islice(trials, size)):
        yield Shard(f"trials {done + 1}-{done + len(batch)}", batch)
        done += len(batch)
