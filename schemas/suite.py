"""A suite as the rest of the program sees it, once it is loaded and found valid."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from nightcheck.schemas.errors import Place

DEFAULT_VARIANT = "default"


def _not_boolean(value: object) -> object:
    # Pydantic would take true for 1. As text, it is refused like any other word.
    return str(value).lower() if isinstance(value, bool) else value


Count = Annotated[int, Field(ge=1), BeforeValidator(_not_boolean)]


class Options(BaseModel):
    """A mapping that users write. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class ModelTarget(Options):
    """A prompt, sent to the Messages API."""

    kind: Literal["model"] = "model"
    model: str
    """The model's id."""
    system: str | None = None
    """The system prompt. `{{ name }}` is filled in only where it names a column of the cases."""
    system_file: str | None = None
    """A file that holds the system prompt."""
    prompt: str = "{{ input }}"
    """The user message, as a Jinja template over `input` and the case's other columns."""
    cache: Literal["5m", "1h", "off"] = "5m"
    """How long the provider keeps the fixed prefix."""
    max_tokens: Count = 4096
    params: dict[str, Any] = {}
    """Further request fields, passed to the API as they are."""
    timeout: float = Field(default=600, gt=0)
    """Seconds for one trial, without queueing and back-off."""


Target = ModelTarget


class Gate(Options):
    """What a run must reach for exit code 0."""

    pass_rate: float = Field(default=1, ge=0, le=1)
    """The lowest pass rate of the run."""
    case_pass_rate: float = Field(default=0, ge=0, le=1)
    """The lowest pass rate of any one case."""
    error_rate: float = Field(default=0, ge=0, le=1)
    """The highest share of trials that end in an error."""


class Price(Options):
    """Dollars per million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_write: float | None = Field(default=None, ge=0)
    """By default 1.25 times `input`."""
    cache_write_1h: float | None = Field(default=None, ge=0)
    """By default twice `input`."""
    cache_read: float | None = Field(default=None, ge=0)
    """By default a tenth of `input`."""


@dataclass(frozen=True)
class CheckSpec:
    """A check as written. `plan` finds its class and validates its options."""

    name: str
    # Plain JSON-like data: a mapping, a shorthand value, or None for a bare name.
    options: Any
    place: Place


@dataclass(frozen=True, kw_only=True)
class Case:
    id: str
    # Text as typed, or a JSON list or object. None if the case gives none.
    input: Any = None
    expected: Any = None
    tags: tuple[str, ...] = ()
    # The suite's checks and then the case's own, or the one that the case implies.
    checks: tuple[CheckSpec, ...] = ()
    columns: dict[str, Any] = field(default_factory=dict)
    # A hash of what the target meets and of what is expected of it.
    content_hash: str
    place: Place


@dataclass(frozen=True, kw_only=True)
class Suite:
    file: Path
    name: str
    # By variant, the default first. A `system_file` has been read into `system`.
    targets: dict[str, Target]
    cases: tuple[Case, ...]
    repeats: int
    gate: Gate
    prices: dict[str, Price]
    warnings: tuple[str, ...] = ()

    @property
    def folder(self) -> Path:
        return self.file.parent
