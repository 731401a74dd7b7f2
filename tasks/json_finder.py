"""Finds the JSON in a model's text. Broken JSON is reported and never repaired."""

import json
import re
from collections.abc import Iterator
from typing import Any, NoReturn

MAX_DEPTH = 200

_FENCE = re.compile(r"^[ \t]*```+[ \t]*(\w*)[^\n`]*\n(.*?)(?:```+[ \t\r]*$|\Z)", re.M | re.S)
_OPENING = re.compile(r"[{\[]")
# What an attempt at JSON starts with, as against "{name}" or "[a link]" in prose.
_ATTEMPT = re.compile(r"""\{\s*(?:["']|//|/\*|\w+\s*:|\Z)|\[\s*(?:[{\["]|-?\d[\d.]*\s*,|\Z)""")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"|[{}\[\]]')


class BrokenJsonError(ValueError):
    """The text holds no JSON, or JSON that is not valid."""


class AmbiguousJsonError(ValueError):
    """The text holds several documents, and nothing says which one is the answer."""


def parse_json(text: str) -> Any:
    """The whole text as strict JSON: no duplicate key, no NaN."""
    start = len(text) - len(text.lstrip())
    value, end = _decode(text, start)
    if text[end:].strip():
        raise BrokenJsonError(_describe(json.JSONDecodeError("Extra data", text, end)))
    return value


def find_json(text: str) -> Any:
    """The one JSON document that is the text, or is in its code fence, or is in its prose."""
    text = text.removeprefix("\ufeff")
    try:
        return parse_json(text)
    except BrokenJsonError:
        found = [parse_json(block) for block in _fenced(text)] or _in_prose(text)
    if not found:
        raise BrokenJsonError("it holds no JSON" if text.strip() else "it is empty")
    if any(not same_json(found[0], other) for other in found[1:]):
        raise AmbiguousJsonError(f"it holds {len(found)} JSON documents that differ")
    return found[0]


def same_json(left: object, right: object) -> bool:
    """Equality as JSON means it: `true` is not 1, though 1 is 1.0."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same_json(left[k], right[k]) for k in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same_json, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and left == right


def _fenced(text: str) -> Iterator[str]:
    for language, block in _FENCE.findall(text):
        if language.lower() == "json" or (not language and _ATTEMPT.match(block.lstrip())):
            yield block


def _in_prose(text: str) -> list[Any]:
    found, position = [], 0
    while opening := _OPENING.search(text, position):
        try:
            value, position = _decode(text, opening.start())
            found.append(value)
        except BrokenJsonError:
            # Reading on would find a sound fragment inside the broken document.
            if _ATTEMPT.match(text, opening.start()):
                raise
            position = opening.end()
    return [value for value in found if not _may_be_prose(value)] or found


def _may_be_prose(value: object) -> bool:
    """A footnote mark such as [1] and a check box both parse as lists."""
    return isinstance(value, list) and all(type(item) is int for item in value)


def _decode(text: str, start: int) -> tuple[Any, int]:
    try:
        value, end = _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        raise BrokenJsonError(_describe(error)) from None
    except RecursionError:
        raise BrokenJsonError(f"it is nested more than {MAX_DEPTH} deep") from None
    except ValueError as error:
        raise BrokenJsonError(str(error)) from None
    if _too_deep(text, start, end):
        raise BrokenJsonError(f"it is nested more than {MAX_DEPTH} deep")
    return value, end


def _too_deep(text: str, start: int, end: int) -> bool:
    depth = 0
    for token in _STRING_OR_BRACKET.findall(text, start, end):
        depth += (token in "{[") - (token in "}]")
        if depth > MAX_DEPTH:
            return True
    return False


def _describe(error: json.JSONDecodeError) -> str:
    if not error.doc[error.pos :].strip() or error.msg.startswith("Unterminated"):
        return "its JSON breaks off before the end"
    return f"its JSON is broken at line {error.lineno}, column {error.colno}: {error.msg}"


def _object_without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f'its JSON has the key "{key}" twice in one object')
        members[key] = value
    return members


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"it holds {name}, which is not JSON")


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object_without_duplicates, parse_constant=_refuse_constant
)
