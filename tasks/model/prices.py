"""What a call costs."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from nightcheck.schemas.records import now
from nightcheck.schemas.suite import Price

# Newer than the genai-prices table, and priced as their predecessors.
_PRICED_AS_5_5 = re.compile(r"^(claude-(?:opus|sonnet))-5-6\b")
_LISTED_FIELDS = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cache_write": "cache_write_mtok",
    "cache_write_1h": "cache_write_1h_mtok",
    "cache_read": "cache_read_mtok",
}
_DOLLARS_PER_WEB_SEARCH = 0.01


@dataclass(frozen=True)
class Usage:
    """Tokens by the price that they carry. None is counted twice."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write_5m: int = 0
    cache_write_1h: int = 0
    web_searches: int = 0

    @classmethod
    def from_api(cls, usage: object) -> "Usage":
        written = _count(usage, "cache_creation_input_tokens")
        for_an_hour = _count(usage, "cache_creation", "ephemeral_1h_input_tokens")
        for_minutes = _count(usage, "cache_creation", "ephemeral_5m_input_tokens")
        return cls(
            input=_count(usage, "input_tokens"),
            output=_count(usage, "output_tokens"),
            cache_read=_count(usage, "cache_read_input_tokens"),
            cache_write_5m=max(written - for_an_hour, for_minutes),
            cache_write_1h=for_an_hour,
            web_searches=_count(usage, "server_tool_use", "web_search_requests"),
        )

    @property
    def cache_write(self) -> int:
        return self.cache_write_5m + self.cache_write_1h

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write


def _count(value: object, *keys: str) -> int:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if type(value) is int and value > 0 else 0


class Prices:
    """The suite's own prices, over the published ones."""

    def __init__(self, own: dict[str, Price]) -> None:
        self._own = own

    def knows(self, model: str) -> bool:
        return self.cost(model, Usage()) is not None

    def cost(self, model: str, usage: Usage) -> float | None:
        """Dollars, or None if the model has no known price."""
        price = self._own.get(model) or _listed_price(model, usage.prompt)
        if price is None:
            return None

        def rate(given: float | None, times_input: float) -> float:
            return price.input * times_input if given is None else given

        per_million = (
            usage.input * price.input
            + usage.output * price.output
            + usage.cache_read * rate(price.cache_read, 0.1)
            + usage.cache_write_5m * rate(price.cache_write, 1.25)
            + usage.cache_write_1h * rate(price.cache_write_1h, 2)
        )
        return per_million / 1e6 + usage.web_searches * _DOLLARS_PER_WEB_SEARCH


def _listed_price(model: str, prompt_tokens: int) -> Price | None:
    return next((price for above, price in _tiers(model) if prompt_tokens > above), None)


@cache
def _tiers(model: str) -> list[tuple[int, Price]]:
    """The model's prices, each with the prompt size above which it holds, dearest first."""
    from genai_prices.data_snapshot import get_snapshot

    listed_as = _PRICED_AS_5_5.sub(r"\1-5-5", model)
    try:
        _, listed = get_snapshot().find_provider_model(listed_as, None, "anthropic", None)
    except LookupError:
        return []
    today = listed.get_prices(now())
    rates = {ours: getattr(today, theirs, None) for ours, theirs in _LISTED_FIELDS.items()}
    starts = {tier.start for rate in rates.values() for tier in getattr(rate, "tiers", ())}
    return [
        (start, Price.model_validate({name: _rate_from(start, rates[name]) for name in rates}))
        for start in sorted({-1, *starts}, reverse=True)
    ]


def _rate_from(start: int, rate: Any) -> Any:
    reached = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= start]
    return reached[-1] if reached else getattr(rate, "base", rate)
