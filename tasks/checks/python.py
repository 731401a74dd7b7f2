import inspect
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from copy import deepcopy
from dataclasses import asdict
from typing import Any, Literal

from pydantic import PositiveFloat, PrivateAttr

from nightcheck.schemas.errors import suggest
from nightcheck.schemas.records import Layer, Status
from nightcheck.tasks.checks.base import Check, Finding, Surroundings
from nightcheck.tasks.checks.evidence import Evidence
from nightcheck.tasks.user_code import call_in_thread, describe_exception

# Users' functions ask for these by name, so a name may be added but never changed.
ARGUMENTS: dict[str, Callable[[Evidence], Any]] = {
    "output": lambda evidence: evidence.output,
    "document": lambda evidence: evidence.document,
    "input": lambda evidence: evidence.case.input,
    "expected": lambda evidence: evidence.case.expected,
    "columns": lambda evidence: evidence.case.columns,
    "case_id": lambda evidence: evidence.case.id,
    "events": lambda evidence: [asdict(event) for event in evidence.outcome.events],
}


class Python(Check):
    """Your own function returns True. False, a message or a failed `assert` fails the trial."""

    keyword = "python"
    home_layer = Layer.EXPECTATIONS
    shorthand = "call"

    call: str
    """`module:function`, found beside the suite."""
    layer: Literal["shape", "invariants", "expectations", "agreement", "trace"] = "expectations"
    """The layer that it runs in."""
    timeout: PositiveFloat = 60
    """Seconds, after which the check is an error."""

    _function: Callable[..., Any] = PrivateAttr()
    _wanted: list[str] = PrivateAttr()

    @property
    def label(self) -> str:
        return self.name or self.call.rpartition(":")[2]

    @property
    def runs_in(self) -> Layer:
        return Layer(self.layer)

    def prepare(self, surroundings: Surroundings) -> None:
        self._function = surroundings.code.function(self.call)
        parameters = inspect.signature(self._function).parameters
        self._wanted = [name for name in parameters if name in ARGUMENTS]
        for name, parameter in parameters.items():
            variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            if name not in ARGUMENTS and parameter.default is parameter.empty and not variadic:
                raise ValueError(
                    f'{self.call} takes "{name}", but arguments are given by name. '
                    + suggest(name, ARGUMENTS)
                )

    def findings(self, evidence: Evidence) -> Iterator[Finding]:
        # Copies, so that a function that sorts or pops cannot change what later checks see.
        arguments = {name: deepcopy(ARGUMENTS[name](evidence)) for name in self._wanted}
        call = call_in_thread(self._function, **arguments)
        if not wait([call], self.timeout).done:
            yield Finding(f"{self.call} did not end within {self.timeout:g} s.", Status.ERROR)
        elif isinstance(error := call.exception(), AssertionError):
            yield Finding(str(error) or describe_exception(error))
        elif error is not None:
            yield Finding(f"{self.call} raised {describe_exception(error)}.", Status.ERROR)
        else:
            yield from self._read(call.result())

    def _read(self, result: object) -> Iterator[Finding]:
        # NumPy's booleans are not Python's.
        if type(result).__name__ in ("bool", "bool_"):
            if not result:
                yield Finding(f"{self.call} returned False.")
        elif isinstance(result, str) and result:
            yield Finding(result)
        else:
            yield Finding(
                f"{self.call} returned {result!r:.80}. Return True, False or a message.",
                Status.ERROR,
            )
