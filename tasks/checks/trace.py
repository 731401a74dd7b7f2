from collections.abc import Iterator
from typing import Self

from pydantic import model_validator

from nightcheck.schemas.records import Layer, Status
from nightcheck.tasks.checks.base import Check, Finding
from nightcheck.tasks.checks.event_patterns import EventPattern, described
from nightcheck.tasks.checks.evidence import Evidence


class Trace(Check):
    """The trial's events are as stated. An EVENT gives some of their fields, as globs."""

    home_layer = Layer.TRACE

    has: EventPattern | list[EventPattern] = []
    """Such an event happened. A list needs one of each."""
    never: EventPattern | list[EventPattern] = []
    """No such event happened."""
    before: tuple[EventPattern, EventPattern] | None = None
    """`[A, B]`: the first B, if there is one, has an A ahead of it."""

    @model_validator(mode="after")
    def _states_something(self) -> Self:
        if not (self.has or self.never or self.before):
            raise ValueError("give has, never or before")
        return self

    def findings(self, evidence: Evidence) -> Iterator[Finding]:
        events = evidence.events
        patterns = [*_listed(self.has), *_listed(self.never), *(self.before or ())]
        for field in {field for pattern in patterns for field in pattern.given}:
            evidence.unmasked([getattr(event, field) for event in events])
        for pattern in _listed(self.has):
            if not pattern.first_in(events):
                yield Finding(f"No event is like {pattern}.")
        for pattern in _listed(self.never):
            for event in filter(pattern.matches, events):
                yield Finding(f"There should be no {pattern}, but there is {described(event)}.")
        if self.before:
            yield from self._order(*self.before, evidence)

    def _order(self, a: EventPattern, b: EventPattern, evidence: Evidence) -> Iterator[Finding]:
        events = evidence.events
        if (second := b.first_in(events)) is None:
            yield Finding(f"No event is like {b}, so none came too early.", Status.PASS)
        elif (first := a.first_in(events)) is None or first.seq >= second.seq:
            late = f" It came only as {described(first)}." if first else ""
            yield Finding(f"No {a} came before {described(second)}.{late}")


def _listed(patterns: EventPattern | list[EventPattern]) -> list[EventPattern]:
    return patterns if isinstance(patterns, list) else [patterns]
