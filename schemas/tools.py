"""Tools and faults, as a suite declares them."""

from typing import Any, Literal, Self, get_args

from pydantic import Field, model_validator

from nightcheck.schemas.options import Count, Options

Injection = Literal["invalid_json", "invalid_shape", "wrong_value", "empty", "timeout", "refused"]
INJECTIONS: tuple[Injection, ...] = get_args(Injection)


class Tool(Options):
    """A tool that the target may call. It causes nothing real unless `python` does."""

    description: str | None = None
    """What a model is told of it."""
    parameters: dict[str, Any] | None = None
    """A JSON Schema of its arguments. A call that does not fit it is refused."""
    returns: Any = None
    """Its result: text as it stands, and anything else as JSON."""
    python: str | None = None
    """`module:function`, beside the suite, that gives the result."""
    result_schema: dict[str, Any] | str | None = None
    """A JSON Schema, or a file with one, that every sound result must fit."""
    effect: bool = False
    """Whether it stands for something that cannot be taken back, such as sending an email."""
    needs: tuple[str, ...] = ()
    """The tools whose latest result must be sound before this one is called."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.python and "returns" in self.model_fields_set:
            raise ValueError('Give "returns" or "python", not both.')
        if not (self.python or self.effect or "returns" in self.model_fields_set):
            raise ValueError('Say what it gives, with "returns" or "python".')
        if self.needs and not self.effect:
            raise ValueError('Only a tool with "effect: true" has "needs".')
        return self


class Fault(Options):
    """What goes wrong in one tool."""

    tool: str
    inject: Injection = "wrong_value"
    payload: Any = Field(default=None, alias="with")
    """The exact result: text as it stands, and anything else as JSON."""
    times: Count | None = None
    """Only the first so many calls go wrong."""

    @property
    def has_payload(self) -> bool:
        return "payload" in self.model_fields_set

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not self.has_payload and "inject" not in self.model_fields_set:
            raise ValueError(f'Give "inject": one of {", ".join(INJECTIONS)}.')
        if self.has_payload and self.inject in ("timeout", "refused"):
            raise ValueError(f'A call that ends in "{self.inject}" has no result. Remove "with".')
        return self
