"""The forms that arguments of the public functions may take."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from nightcheck.schemas.errors import NightcheckError

StrPath = str | Path
OneOrMore = str | Iterable[str]
# What a command prints with --json.
Answer = dict[str, Any]


def files_of(arguments: Iterable[StrPath | Iterable[StrPath]]) -> list[Path]:
    files = [
        Path(file)
        for argument in arguments
        for file in ([argument] if isinstance(argument, str | os.PathLike) else argument)
    ]
    if not files:
        raise NightcheckError("Name at least one file.")
    return list(dict.fromkeys(files))


def texts_of(argument: OneOrMore | None) -> tuple[str, ...]:
    if argument is None:
        return ()
    return (str(argument),) if isinstance(argument, str | int) else tuple(map(str, argument))


def at_least_one(name: str, number: int | None) -> int | None:
    if number is not None and (not isinstance(number, int) or number < 1):
        raise NightcheckError(f"{name} must be a whole number, 1 or more, not {number!r}.")
    return number
