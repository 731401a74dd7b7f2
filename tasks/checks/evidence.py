"""What a check may look at."""

from dataclasses import dataclass, field
from typing import Any

from nightcheck.schemas.records import Outcome, Status
from nightcheck.schemas.suite import Case
from nightcheck.tasks.json_finder import AmbiguousJsonError, BrokenJsonError, find_json


class UnreadableError(Exception):
    """A document that a check needs is not there to be read as JSON."""

    def __init__(self, message: str, status: Status = Status.FAIL) -> None:
        super().__init__(message)
        self.status = status


class MisshapenError(Exception):
    """The document has already failed the shape layer, so the check is skipped."""


@dataclass
class Evidence:
    """One trial: its case, and what the target made of it."""

    case: Case
    outcome: Outcome
    misshapen: bool = False
    # What `equals` compared, so that summaries can say what was answered instead.
    answer: str | None = None
    _parsed: list[Any] = field(default_factory=list)

    @property
    def output(self) -> str:
        return self.outcome.output or ""

    @property
    def document(self) -> Any:
        """The output, read as JSON."""
        if self.misshapen:
            raise MisshapenError
        if not self._parsed:
            try:
                self._parsed.append(find_json(self.output))
            except BrokenJsonError as error:
                raise UnreadableError(f"The output cannot be read: {error}.") from None
            except AmbiguousJsonError as error:
                raise UnreadableError(f"The output is unclear: {error}.", Status.UNKNOWN) from None
        return self._parsed[0]
