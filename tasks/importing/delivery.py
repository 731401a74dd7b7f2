"""A run on its way into the warehouse."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field

from nightcheck.schemas.errors import Place
from nightcheck.schemas.records import Call, Outcome, Run, TrialResult

# The `kind` of every imported run.
IMPORTED = "imported"


@dataclass
class Records:
    trials: list[TrialResult] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)


@dataclass
class Delivery:
    run: Run
    place: Place
    # Masked. They are made on demand, so that a year of runs is never in memory at once.
    records: Callable[[], Records]


def origin(content_hash: str) -> str:
    """The `environment` of an imported run: all that is known is what was read."""
    return json.dumps({"imported": content_hash})
