"""A request to the model, ready to be sent and recorded."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

CHARACTERS_PER_TOKEN = 4


@dataclass(frozen=True)
class Request:
    model: str
    body: bytes
    prefix_hash: str | None
    max_tokens: int
    path: str = "/v1/messages"
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, fields: dict[str, Any]) -> "Request":
        # ASCII escapes carry even a lone surrogate unchanged.
        return cls.as_sent(fields, json.dumps(fields, separators=(",", ":")).encode())

    @classmethod
    def as_sent(cls, fields: dict[str, Any], body: bytes) -> "Request":
        most = fields.get("max_tokens")
        return cls(
            str(fields.get("model")), body, prefix_hash(fields), most if type(most) is int else 0
        )


def cached_prefix(fields: dict[str, Any]) -> list[Any] | None:
    """The blocks up to the first cache mark, or None if the request has no mark."""
    prefix = []
    for block in _blocks(fields):
        prefix.append(block)
        if isinstance(block, dict) and block.get("cache_control"):
            return prefix
    return prefix if fields.get("cache_control") else None


def prefix_hash(fields: dict[str, Any]) -> str | None:
    prefix = cached_prefix(fields)
    if prefix is None:
        return None
    return hashlib.sha256(json.dumps([fields.get("model"), prefix]).encode()).hexdigest()[:12]


def estimate_tokens(content: object) -> int:
    return len(json.dumps(content, ensure_ascii=False)) // CHARACTERS_PER_TOKEN


def _blocks(fields: dict[str, Any]) -> Iterator[Any]:
    """In the order in which the provider's cache reads them."""
    turns = [turn.get("content") for turn in _as_list(fields.get("messages")) if type(turn) is dict]
    for part in (fields.get("tools"), fields.get("system"), *turns):
        yield from _as_list(part)


def _as_list(part: Any) -> list[Any]:
    return part if isinstance(part, list) else [part] if part else []
