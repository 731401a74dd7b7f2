"""The first request of a model target, with its fixed prefix marked for the cache."""

from typing import Any

from nightcheck.schemas.prompts import fill_system, fixed_start, render_prompt
from nightcheck.schemas.suite import Case
from nightcheck.schemas.targets import ModelTarget

# A shorter start of the prompt is not worth a block of its own.
SHORTEST_CACHED_START = 1000


def opening_request(target: ModelTarget, case: Case, tools: list[dict[str, Any]]) -> dict[str, Any]:
    prompt = render_prompt(target.prompt, case)
    fields: dict[str, Any] = {"model": target.model, "max_tokens": target.max_tokens}
    if target.system and target.system.strip():
        fields["system"] = [_cached(fill_system(target.system, case), target)]
    fields["messages"] = [{"role": "user", "content": _content(prompt, target)}]
    fields |= target.params
    return fields | {"tools": [*fields.get("tools", []), *tools]} if tools else fields


def without_the_case(fields: dict[str, Any]) -> dict[str, Any]:
    """The same prefix, with nothing after it to pay for."""
    content = fields["messages"][0]["content"]
    shared = content[:-1] if isinstance(content, list) else []
    turn = {"role": "user", "content": [*shared, {"type": "text", "text": "."}]}
    return fields | {"max_tokens": 0, "messages": [turn]}


def _content(prompt: str, target: ModelTarget) -> str | list[dict[str, Any]]:
    start = fixed_start(target.prompt)
    rest = prompt[len(start) :]
    if target.cache == "off" or len(start) < SHORTEST_CACHED_START or not rest.strip():
        return prompt
    return [_cached(start, target), {"type": "text", "text": rest}]


def _cached(text: str, target: ModelTarget) -> dict[str, Any]:
    block: dict[str, Any] = {"type": "text", "text": text}
    if target.cache != "off":
        block["cache_control"] = {"type": "ephemeral", "ttl": target.cache}
    return block
