"""The user's own expectations of a run, over any SQL query."""

from typing import Any

from pydantic import Field, TypeAdapter, field_validator

from nightcheck.schemas.options import Options

BUILT_IN_METRICS = (
    "pass_rate",
    "case_pass_rate",
    "error_rate",
    "cost_per_trial",
    "cache_hit_rate",
    "latency",
    "missing_trials",
    "missed_run",
)


class Expectation(Options):
    """What must be true of the rows of a query."""

    name: str = Field(min_length=1, coerce_numbers_to_str=True)
    """The metric of its alert."""
    query: str
    """SQL over the warehouse, in which `$run_id` is the run."""
    expect: dict[str, dict[str, Any]] = Field(min_length=1)
    """Expectations of Great Expectations by name, each with its options."""

    @field_validator("name")
    @classmethod
    def _is_not_taken(cls, name: str) -> str:
        if name in BUILT_IN_METRICS:
            raise ValueError(f'"{name}" is a built-in metric. Choose another name.')
        return name


EXPECTATIONS = TypeAdapter(tuple[Expectation, ...])
