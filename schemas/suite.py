"""A suite as the rest of the program sees it, once it is loaded and found valid."""

import posixpath
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    Tag,
    field_validator,
    model_validator,
)

from nightcheck.schemas.errors import Place
from nightcheck.schemas.expectations import Expectation
from nightcheck.schemas.options import Count, Options
from nightcheck.schemas.protocol import Protocol
from nightcheck.schemas.service import Recipient
from nightcheck.schemas.text import as_text
from nightcheck.schemas.tools import Fault, Tool

DEFAULT_VARIANT = "default"
# The judge, the simulated user and the drafter, unless the suite names another.
HELPER_MODEL = "claude-haiku-5-5"
MODEL_DRAFTED = "model-drafted"


def unreviewed_note(unreviewed: int, cases: int) -> str:
    return f"{unreviewed} of {cases} cases are {MODEL_DRAFTED} and not yet reviewed."


class Fixture(Options):
    """The files that each trial starts with."""

    path: str | None = None
    """A folder; with `git`, one within the repository."""
    git: str | None = None
    """A repository, as a folder or a URL."""
    ref: str = Field(default="HEAD", coerce_numbers_to_str=True)
    """A branch, tag or commit."""
    exclude: tuple[str, ...] = ()
    """What to leave out, as in a .gitignore file."""

    @model_validator(mode="before")
    @classmethod
    def _from_folder(cls, written: object) -> object:
        return {"path": written} if isinstance(written, str) else written

    @model_validator(mode="after")
    def _names_a_source(self) -> Self:
        if not self.git and (not self.path or "ref" in self.model_fields_set):
            raise ValueError('Give a folder as "path", or a repository as "git" with its "ref".')
        return self


class User(Options):
    """A simulated user, who answers from the case's `knowledge`."""

    model: str = HELPER_MODEL
    max_questions: Count = 20
    """One more than this fails the trial."""
    until: str | None = None
    """A model target talks in plain text, until a reply matches this regular expression."""


class TargetBase(Options):
    model: str | None = None
    """What runs are labelled with, where the target chooses its own model."""
    fixture: Fixture | str | None = None
    """The fixture of the cases that name none."""
    user: User | None = None
    max_tool_calls: Count = 100
    """One more call of the suite's tools than this fails the trial."""
    output_file: str | None = None
    """The output is this file of the workdir."""
    timeout: float = Field(default=600, gt=0)
    """Seconds for one trial, without queueing and back-off."""

    @model_validator(mode="after")
    def _only_a_model_talks_in_plain_text(self) -> Self:
        if self.user and self.user.until and not isinstance(self, ModelTarget):
            raise ValueError('Only a model target takes "user.until". Remove it.')
        return self

    @field_validator("output_file")
    @classmethod
    def _within_the_workdir(cls, written: str | None) -> str | None:
        path = written and posixpath.normpath(written)
        if path and path.split("/")[0] in ("", ".."):
            raise ValueError("Give a path within the workdir, such as report.json.")
        return path


class ModelTarget(TargetBase):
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
    max_turns: Count = 50
    """The most calls in one conversation."""
    params: dict[str, Any] = {}
    """Further request fields, passed to the API as they are."""

    @field_validator("params")
    @classmethod
    def _leaves_the_case_alone(cls, params: dict[str, Any]) -> dict[str, Any]:
        for key, instead in (("model", "model"), ("messages", "prompt")):
            if key in params:
                raise ValueError(f'"{key}" cannot be passed here. Use the target\'s "{instead}".')
        return params

    @field_validator("output_file")
    @classmethod
    def _writes_no_files(cls, written: str | None) -> None:
        if written:
            raise ValueError("A model target writes no files: its output is its reply.")


class Permissions(Options):
    """Rules as Claude Code writes them, such as `Bash(pytest:*)`. All else is denied."""

    allow: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()
    """These need a person's approval."""
    deny: tuple[str, ...] = ()


class SkillTarget(TargetBase):
    """A skill, run by Claude Code in a fresh copy of the fixture."""

    kind: Literal["skill"]
    skill: str | None = None
    """A folder with SKILL.md, or a plugin's folder. With none, plain Claude Code runs."""
    model: str | None = None
    """The model's id. By default, Claude Code's own choice."""
    prompt: str = "{{ input }}"
    """The request, as a Jinja template over `input` and the case's other columns."""
    permissions: Permissions = Permissions()
    max_turns: Count = 100
    must_load: bool = True
    """Fail a trial in which the skill was never loaded."""
    pass_env: tuple[str, ...] = ()
    """Environment variables that the skill may see, beyond the basic ones."""
    timeout: float = Field(default=1800, gt=0)
    """Seconds for one trial, without queueing and back-off."""


def _as_argv(written: object) -> object:
    if isinstance(written, list):
        return [as_text(argument) for argument in written]
    return shlex.split(written) if isinstance(written, str) else written


class PythonTarget(TargetBase):
    """A function of your own, which is given the trial and returns the output."""

    kind: Literal["python"]
    call: str
    """`module:function`, sync or async, found beside the suite."""


class CommandTarget(TargetBase):
    """A program, which reads the case on stdin and prints the output."""

    kind: Literal["command"]
    run: Annotated[tuple[str, ...], BeforeValidator(_as_argv), Field(min_length=1)]
    """The program and its arguments. One that names a file beside the suite means that file."""


TARGET_KINDS = ("model", "skill", "python", "command")


def _kind_of(target: Any) -> str:
    """In brackets, or an error's path could not tell it from the key of the same name."""
    kind = target.get("kind") if isinstance(target, dict) else None
    return f"<{kind or 'model'}>"


Target = Annotated[
    Annotated[ModelTarget, Tag("<model>")]
    | Annotated[SkillTarget, Tag("<skill>")]
    | Annotated[PythonTarget, Tag("<python>")]
    | Annotated[CommandTarget, Tag("<command>")],
    Discriminator(_kind_of),
]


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
    # True for the check that stands in where none is written.
    implied: bool = False
    # The name of the requirement that the check stands for.
    requirement: str | None = None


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
    fixture: Fixture | None = None
    golden: str | None = None
    facts: tuple[str, ...] = ()
    # Text, or a JSON list or object.
    knowledge: Any = None
    unreviewed: bool = False
    faults: tuple[Fault, ...] = ()
    # A hash of what the target meets, and one of that and of what is expected of it.
    given_hash: str
    content_hash: str
    place: Place


@dataclass(frozen=True, kw_only=True)
class Suite:
    file: Path
    name: str
    # By variant, the default first. A `system_file` has been read into `system`.
    targets: dict[str, Target]
    target_place: Place
    cases: tuple[Case, ...]
    repeats: int
    gate: Gate
    prices: dict[str, Price]
    tools: dict[str, Tool]
    tool_places: dict[str, Place]
    sensitive: tuple[str, ...]
    protocol: Protocol | None
    # The text of each, by its path.
    documents: dict[str, str]
    notify: tuple[Recipient, ...] = ()
    warnings: tuple[str, ...] = ()
    expectations: tuple[Expectation, ...] = ()
    expectation_places: tuple[Place, ...] = ()

    @property
    def folder(self) -> Path:
        return self.file.parent
