"""Finds the JSON in a model's text. Broken JSON is reported and never repaired."""

import json
import re
from contextlib import suppress
from typing import Any, NoReturn

MAX_DEPTH = 200

_FENCE = re.compile(r"^[ \t]*```+[ \t]*(\w*)[^\n`]*\n(.*?)(?:```+[ \t\r]*$|\Z)", re.M | re.S)
_BRACKET = re.compile(r"[{}\[\]]")
_LINK = re.compile(r"\[[^\[\]\n]*\]\(")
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
        found = _among_other_text(text)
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


def _among_other_text(text: str) -> list[Any]:
    blocks = list(_FENCE.finditer(text))
    labelled = any(block[1].lower() == "json" for block in blocks)
    if fences := [block for block in blocks if _holds_json(*block.groups(), labelled=labelled)]:
        # Prose before a fence may show an example, but prose after it may take the answer back.
        prose = _FENCE.sub("", text[fences[-1].end() :])
        return [parse_json(fence[2]) for fence in fences] + _in_prose(prose, strict=False)
    try:
        return _in_prose(text, strict=True)
    except BrokenJsonError:
        # The braces of a piece of code are no attempt at an answer.
        without_code = _FENCE.sub(lambda b: b[0] if _ATTEMPT.match(b[2].lstrip()) else "", text)
        with suppress(BrokenJsonError):
            if without_code != text and (found := _in_prose(without_code, strict=True)):
                return found
        raise


def _holds_json(language: str, block: str, *, labelled: bool) -> bool:
    """Beside a fence that is `labelled` as JSON, a bare one counts only if it parses."""
    if language:
        return language.lower() == "json"
    if labelled:
        try:
            parse_json(block)
        except BrokenJsonError:
            return False
    return bool(_ATTEMPT.match(block.lstrip()))


def _in_prose(text: str, strict: bool) -> list[Any]:
    """The documents that stand free. One within other brackets is a fragment of a broken one."""
    found: list[Any] = []
    position = depth = 0
    while bracket := _BRACKET.search(text, position):
        start, position = bracket.span()
        if bracket[0] in "}]":
            if strict and found and not depth:
                raise BrokenJsonError(f"its JSON has a {bracket[0]} too many")
            depth = max(0, depth - 1)
        elif link := _LINK.match(text, start):
            position = link.end()
        else:
            try:
                value, position = _decode(text, start)
            except BrokenJsonError:
                if strict and _ATTEMPT.match(text, start):
                    raise
                depth += 1
                continue
            if _may_be_prose(value) and not _is_set_apart(text, start, position):
                continue
            if not depth:
                found.append(value)
            elif strict:
                raise BrokenJsonError("its JSON is broken, and only a part of it can be read")
    return found


def _may_be_prose(value: Any) -> bool:
    """A footnote mark such as [1], a check box and a blank such as {} all parse as JSON."""
    return not value or (isinstance(value, list) and len(value) == 1 and type(value[0]) is int)


def _is_set_apart(text: str, start: int, end: int) -> bool:
    """Whether it stands as code, on a line of its own, or after a colon at the end of one."""
    before = text[max(0, start - 80) : start].rpartition("\n")[2].strip()
    after = text[end : end + 80].partition("\n")[0].strip()
    return before[-1:] + after[:1] == "``" or (before[-1:] in ("", ":") and after in ("", "."))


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
