"""What tokens cost: the configured price, or else LiteLLM's table, read without importing it."""

import functools
import importlib.util
import math
from pathlib import Path
from typing import Any, NamedTuple

from stanchion.config.models import Model
from stanchion.core import jsonio
from stanchion.core.usage import Usage

NANO = 1_000_000_000
_LONG_CONTEXTS = (128_000, 200_000, 256_000, 272_000)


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
    long_context: tuple[int, Rates] | None = None  # dearer rates above this many input tokens
    max_output: int | None = None

    def rates_for(self, input_tokens: int) -> Rates:
        if self.long_context and input_tokens > self.long_context[0]:
            return self.long_context[1]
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
    table = _table()
    return table.get(upstream_name) or table.get(upstream_name.partition("/")[2])


@functools.cache
def _table() -> dict[str, Tariff]:
    package = importlib.util.find_spec("litellm")
    assert package and package.origin
    file = Path(package.origin).with_name("model_prices_and_context_window_backup.json")
    rows = jsonio.decode(file.read_bytes())
    rows.pop("sample_spec", None)
    return {name: _tariff(row) for name, row in rows.items() if "input_cost_per_token" in row}


def _tariff(row: dict[str, Any]) -> Tariff:
    long_context = None
    for size in _LONG_CONTEXTS:
        suffix = f"_above_{size // 1000}k_tokens"
        if f"input_cost_per_token{suffix}" in row:
            long_context = (size, _rates(row, suffix))
    return Tariff(_rates(row, ""), long_context, row.get("max_output_tokens"))


def _rates(row: dict[str, Any], suffix: str) -> Rates:
    def rate(field: str, default: float) -> float:
        usd = row.get(field + suffix, row.get(field))
        return default if usd is None else float(usd) * NANO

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
