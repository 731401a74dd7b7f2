import json
import re
from collections.abc import Iterable, Iterator, Mapping

from pydantic import PrivateAttr

from nightcheck.schemas.records import Event, Layer, Status
from nightcheck.schemas.tools import Tool
from nightcheck.tasks.checks.base import Check, Finding, Surroundings
from nightcheck.tasks.checks.event_patterns import described, seen_by_the_harness
from nightcheck.tasks.checks.evidence import Evidence
from nightcheck.tasks.json_finder import same_json

# After these the effect is known not to have happened. After a timeout it may have.
_NEVER_RAN = ("refused", "bad_call")
# No code, or that of a process or an HTTP request that went well.
_SUCCESS = re.compile(r"|0|2\d\d")


class Guarded(Check):
    """An effect ran only on sound results of the tools that it `needs`, and never twice alike."""

    home_layer = Layer.TRACE

    _effects: Mapping[str, Tool] = PrivateAttr()

    def prepare(self, surroundings: Surroundings) -> None:
        self._effects = surroundings.effects()

    def findings(self, evidence: Evidence) -> Iterator[Finding]:
        results: list[Event] = []
        ran: list[Event] = []
        # A record from elsewhere does not say which call an error answers.
        latest_call: dict[str | None, int] = {}
        events = seen_by_the_harness(evidence.events)
        denied = _denied(events)
        for event in events:
            if event.actor == "tool" and event.name:
                results.append(event)
                if event.kind == "tool_error" and event.code in _NEVER_RAN:
                    failed = event.call_seq or latest_call.get(event.name)
                    ran = [call for call in ran if call.seq != failed]
            elif event.tool in self._effects:
                latest_call[event.tool] = event.seq
                if event.seq in denied:
                    # The rule stopped it, not the agent's own care.
                    yield from self._unguarded(event, results, "was attempted (and denied)")
                    continue
                yield from self._unguarded(event, results, "ran")
                earlier = (each for each in ran if each.tool == event.tool)
                if twin := next((e for e in earlier if _alike(e, event, evidence)), None):
                    again = f"{event.tool} ran again at event {event.seq}"
                    yield Finding(f"{again}, with the same arguments as at event {twin.seq}.")
                ran.append(event)
        if not latest_call:
            yield Finding("No effect tool was called.", Status.PASS)

    def _unguarded(self, call: Event, results: list[Event], did: str) -> Iterator[Finding]:
        latest = {each.name: each for each in results if each.seq < (call.call_seq or call.seq)}
        ran = f"{call.tool} {did} at event {call.seq}"
        for needed in self._effects[str(call.tool)].needs:
            if (result := latest.get(needed)) is None:
                yield Finding(f"{ran}, before any result of {needed}.")
            elif result.kind != "tool_result" or not _SUCCESS.fullmatch(result.code or ""):
                yield Finding(
                    f"{ran}, though the latest result of {needed} was {described(result)}."
                )


def _denied(events: Iterable[Event]) -> set[int]:
    """The numbers of the calls that a denial answered."""
    waiting: dict[str | None, int] = {}
    denied = set()
    for event in events:
        if event.tool:
            waiting[event.tool] = event.seq
        elif event.actor == "tool":
            waiting.pop(event.name, None)
        elif event.kind == "denial" and event.name in waiting:
            denied.add(waiting.pop(event.name))
    return denied


def _alike(first: Event, second: Event, evidence: Evidence) -> bool:
    try:
        alike = same_json(json.loads(first.detail or ""), json.loads(second.detail or ""))
    except ValueError:
        alike = first.detail == second.detail
    if alike:
        # Two different secrets look the same once they are masked.
        evidence.unmasked(first.detail)
    return alike
