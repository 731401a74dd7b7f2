"""Small conversions between values and text that every layer shares."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path


def as_text(value: object) -> str:
    """Text as it stands, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def digest(value: object, length: int = 12) -> str:
    """A stable hash of JSON-like data. Case ids rest on it, so it must never change."""
    canonical = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()[:length]


def file_digests(files: Iterable[Path]) -> list[str]:
    return [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]


def shorten(text: str, limit: int = 80) -> str:
    """The text on one line of at most `limit` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def quoted(value: object, limit: int = 80) -> str:
    """A value for a message: as JSON, so that "1" and 1 look different."""
    line = json.dumps(value, ensure_ascii=False)
    return line if len(line) <= limit else line[: limit - 1] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def sentence(words: object) -> str:
    text = str(words)
    return text if text.endswith((".", "?")) else f"{text}."
