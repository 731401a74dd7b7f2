"""Reads what came back from one attempt, however malformed it is."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any

from nightcheck.schemas.records import now
from nightcheck.schemas.text import shorten
from nightcheck.tasks.model.prices import Usage
from nightcheck.tasks.model.stream import assemble


@dataclass(frozen=True)
class Reply:
    # None if no response came.
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""
    # The message, as far as it came. It is sound only if `error` is None.
    message: dict[str, Any] = field(default_factory=dict)
    error: str | None = None

    @classmethod
    def read(cls, status: int, headers: Mapping[str, str], body: bytes) -> "Reply":
        streamed = headers.get("content-type", "").startswith("text/event-stream")
        data = assemble(body) if streamed else json_object(body)
        if not 200 <= status < 300:
            return cls(status, headers, body, error=f"HTTP {status}: {_complaint(data, body)}")
        error = None
        if not _is_message(data):
            error = f"HTTP {status}, but not a message: {_complaint(data, body)}"
        return cls(status, headers, body, data, error)

    @property
    def usage(self) -> Usage:
        return Usage.from_api(self.message.get("usage"))

    @property
    def stop_reason(self) -> str | None:
        reason = self.message.get("stop_reason")
        return reason if isinstance(reason, str) else None

    def blocks(self, kind: str) -> list[dict[str, Any]]:
        return [block for block in self.message["content"] if block["type"] == kind]

    @property
    def text(self) -> str:
        return "".join(block["text"] for block in self.blocks("text"))

    @property
    def retry_after(self) -> float | None:
        """The seconds that the provider asked us to wait."""
        with suppress(KeyError, ValueError):
            return _sane(float(self.headers["retry-after-ms"]) / 1000)
        with suppress(KeyError, ValueError):
            return _sane(float(self.headers["retry-after"]))
        with suppress(KeyError, ValueError, TypeError):
            until = parsedate_to_datetime(self.headers["retry-after"])
            return _sane((until - now()).total_seconds())
        return None


def _sane(seconds: float) -> float | None:
    return max(0.0, seconds) if math.isfinite(seconds) else None


def json_object(body: bytes) -> dict[str, Any]:
    """Empty if the body is anything else."""
    try:
        data = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    return data if isinstance(data, dict) else {}


def _is_message(data: dict[str, Any]) -> bool:
    content = data.get("content")
    return isinstance(content, list) and all(map(_is_block, content)) and "error" not in data


def _is_block(block: object) -> bool:
    if not isinstance(block, dict) or "type" not in block:
        return False
    if block["type"] == "tool_use":
        return {"id", "name", "input"} <= block.keys()
    return block["type"] != "text" or isinstance(block.get("text"), str)


def _complaint(data: dict[str, Any], body: bytes) -> str:
    error = data.get("error")
    message = error.get("message") if isinstance(error, dict) else error
    return shorten(str(message or body.decode(errors="replace") or "an empty body"), 400)
