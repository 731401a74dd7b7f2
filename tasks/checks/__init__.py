"""The checks, and the way from a line of a suite to one of them."""

from nightcheck.schemas.errors import NightcheckError, suggest
from nightcheck.schemas.suite import CheckSpec
from nightcheck.schemas.text import digest
from nightcheck.schemas.validation import validated
from nightcheck.tasks.checks.base import Check, Surroundings
from nightcheck.tasks.checks.equals import Equals
from nightcheck.tasks.checks.python import Python
from nightcheck.tasks.checks.schema import Schema
from nightcheck.tasks.checks.value import Value

CHECKS: dict[str, type[Check]] = {check.keyword: check for check in (Schema, Equals, Value, Python)}


def identity(spec: CheckSpec) -> str:
    """The same for checks that are written the same."""
    return digest([spec.name, spec.options])


def build_check(spec: CheckSpec, surroundings: Surroundings) -> Check:
    kind = CHECKS.get(spec.name)
    if kind is None:
        message = f'There is no check "{spec.name}". {suggest(spec.name, CHECKS)}'
        raise NightcheckError(message, spec.place)
    options = {} if spec.options is None else spec.options
    if not isinstance(options, dict):
        if kind.shorthand is None:
            message = f"{spec.name} takes a mapping of options: {', '.join(kind.model_fields)}."
            raise NightcheckError(message, spec.place)
        options = {kind.shorthand: options}
    check = validated(kind, options, spec.place, prefix=f"{spec.name}: ")
    try:
        check.prepare(surroundings)
    except ValueError as error:
        message = str(error)
        ending = "" if message.endswith((".", "?")) else "."
        raise NightcheckError(f"{spec.name}: {message}{ending}", spec.place) from None
    return check
