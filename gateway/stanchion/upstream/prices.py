"""What tokens cost: the configured price, or else LiteLLM's table, read without importing it."""

import functools
import importlib.util
import math
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from stanchion.config.models import Model
from stanchion.core import jsonio
from stanchion.core.jsonio import JsonObject
from stanchion.core.usage import Usage

NANO = 1_000_000_000
_LONG_CONTEXT = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")
_DEARER_SERVICES = ("priority", "ultrafast")
# Parts of a name that choose one of a provider's APIs, not a model.
_API_IN_NAME = re.compile(r"(?<=/)(?:converse|invoke|responses|chat_completions)/")
_FINE_TUNED = re.compile(r"(?<=ft:)([^:]+):.*")


class Rates(NamedTuple):
    """Billionths of a dollar for one token."""

    input: float
    output: float
    cached: float
    cache_write: float
    cache_write_1h: float
    reasoning: float


class Tariff(NamedTuple):
    rates: Rates
    long_contexts: tuple[tuple[int, Rates], ...] = ()  # above this many input tokens, largest first
    max_output: int | None = None
    row: JsonObject | None = None

    def for_request(self, body: JsonObject) -> "Tariff":
        """With the surcharge for a faster service or a region. A discount is not counted on."""
        if not self.row or body.keys().isdisjoint(("service_tier", "speed", "inference_geo")):
            return self
        service, factors = body.get("service_tier"), self.row.get("provider_specific_entry", {})
        factor = math.prod(factors.get(str(body.get(key)), 1) for key in ("speed", "inference_geo"))
        return _tariff(self.row, f"_{service}" if service in _DEARER_SERVICES else "", factor)

    def rates_for(self, input_tokens: int) -> Rates:
        for size, rates in self.long_contexts:
            if input_tokens > size:
                return rates
        return self.rates

    def cost(self, usage: Usage) -> int:
        rates = self.rates_for(usage.input)
        return math.ceil(
            round(
                max(0, usage.input - usage.cached - usage.cache_write) * rates.input
                + usage.cached * rates.cached
                + max(0, usage.cache_write - usage.cache_write_1h) * rates.cache_write
                + usage.cache_write_1h * rates.cache_write_1h
                + max(0, usage.output - usage.reasoning) * rates.output
                + usage.reasoning * rates.reasoning,
                3,
            )
        )


def tariff_for(model: Model, upstream_name: str) -> Tariff | None:
    if price := model.price:
        cached = price.input if price.cached is None else price.cached
        written = price.input if price.cache_write is None else price.cache_write
        per_million = (price.input, price.output, cached, written, written, price.output)
        return Tariff(Rates(*(usd * NANO / 1_000_000 for usd in per_million)))
    name = _FINE_TUNED.sub(r"\1", _API_IN_NAME.sub("", upstream_name))
    for listed in filter(None, map(_table().get, (name, name.partition("/")[2]))):
        row = jsonio.decode(bytes(listed))
        for change in row.get("scheduled_pricing", ()):
            if datetime.fromisoformat(change["effective_at"]) <= datetime.now(UTC):
                row |= change
        if "input_cost_per_token" in (row | (row.get("tiered_pricing") or [{}])[0]):
            return _tariff(row)
    return None


@functools.cache
def _table() -> dict[str, msgspec.Raw]:
    """A row is parsed only when it is asked for."""
    package = importlib.util.find_spec("litellm")
    assert package and package.origin
    file = Path(package.origin).with_name("model_prices_and_context_window_backup.json")
    rows = msgspec.json.decode(file.read_bytes(), type=dict[str, msgspec.Raw])
    rows.pop("sample_spec", None)
    return rows


def _tariff(row: JsonObject, service: str = "", factor: float = 1) -> Tariff:
    if tiers := [tier for tier in row.get("tiered_pricing") or () if "range" in tier]:
        steps = {int(tier["range"][0]): _rates(row | tier, "", service, factor) for tier in tiers}
    else:
        long = filter(None, map(_LONG_CONTEXT.fullmatch, row))
        suffixes = {0: ""} | {int(match[2]) * 1000: match[1] for match in long}
        steps = {size: _rates(row, suffix, service, factor) for size, suffix in suffixes.items()}
    *longer, (_, rates) = sorted(steps.items(), reverse=True)
    return Tariff(rates, tuple(longer), row.get("max_output_tokens"), row)


def _rates(row: JsonObject, context: str, service: str, factor: float) -> Rates:
    def rate(field: str, default: float) -> float:
        for key in (field + context + service, field + context, field + service, field):
            if row.get(key) is not None:
                return float(row[key]) * NANO * factor
        return default

    read, output = rate("input_cost_per_token", 0), rate("output_cost_per_token", 0)
    written = rate("cache_creation_input_token_cost", read)
    return Rates(
        input=read,
        output=output,
        cached=rate("cache_read_input_token_cost", read),
        cache_write=written,
        cache_write_1h=rate("cache_creation_input_token_cost_above_1hr", written),
        reasoning=rate("output_cost_per_reasoning_token", output),
    )
