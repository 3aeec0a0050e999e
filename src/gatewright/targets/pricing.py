"""What a model call costs: by the suite's `price`, else by the bundled price table."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import Field

from gatewright.core.answer import CostSource, Usage
from gatewright.suite.section import Settings

_MILLION = 1_000_000
# Room for the chat template that a provider wraps round a request.
_HIDDEN_PROMPT_TOKENS = 100


class PriceSettings(Settings):
    input: float = Field(ge=0, description="USD per million input tokens.")
    output: float = Field(ge=0, description="USD per million output tokens.")


@dataclass(frozen=True)
class Rates:
    """USD per million tokens, for requests of more than `above` input tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    above: int = -1


@dataclass(frozen=True)
class Price:
    """`tiers` is ordered from the longest requests down."""

    tiers: tuple[Rates, ...]
    source: CostSource
    per_request: float = 0.0

    @classmethod
    def given(cls, price: PriceSettings | int) -> "Price":
        input, output = (price.input, price.output) if isinstance(price, PriceSettings) else (0, 0)
        return cls((Rates(input, output, input, input),), "suite")

    @property
    def free(self) -> bool:
        return not self.per_request and not any(rates.input or rates.output for rates in self.tiers)

    def cost(self, usage: Usage) -> float:
        rates = next(rates for rates in self.tiers if usage.input_tokens > rates.above)
        fresh = max(0, usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens)
        cached = usage.cache_read_tokens * rates.cache_read + usage.cache_write_tokens * rates.cache_write
        return (
            self.per_request + (fresh * rates.input + cached + usage.output_tokens * rates.output) / _MILLION
        )

    def ceiling(self, request_bytes: int, max_tokens: int) -> float:
        """No tokenizer makes more tokens than bytes. Writing to a cache can cost more than plain input."""
        tokens = request_bytes + _HIDDEN_PROMPT_TOKENS
        return max(
            self.cost(Usage(tokens, max_tokens, cache_write_tokens=written)) for written in (0, tokens)
        )


def is_listed(provider_id: str) -> bool:
    """By its exact id. The library would also take `openai-compatible` for OpenAI."""
    from genai_prices.data_snapshot import get_snapshot

    return any(provider.id == provider_id for provider in get_snapshot().providers)


@cache
def listed_price(provider_id: str, model: str, **grade: str) -> Price | None:
    """Resolved once, as the library takes 0.3 ms a call. Without the provider it would guess a host.

    `grade` holds the parameters that change a price, such as `service_tier`.
    """
    import genai_prices

    try:
        listed = genai_prices.calc_price(
            genai_prices.Usage(), model, provider_id=provider_id, price_context=grade
        ).model_price
    except LookupError:
        return None
    if listed.input_mtok is None:
        return None
    prices = (
        listed.input_mtok,
        listed.output_mtok or 0,
        listed.input_mtok if listed.cache_read_mtok is None else listed.cache_read_mtok,
        listed.input_mtok if listed.cache_write_mtok is None else listed.cache_write_mtok,
    )
    starts = {-1} | {tier.start for price in prices for tier in getattr(price, "tiers", ())}
    tiers = []
    for start in sorted(starts, reverse=True):
        input, output, cache_read, cache_write = (_rate_above(price, start) for price in prices)
        tiers.append(Rates(input, output, cache_read, cache_write, start))
    return Price(tuple(tiers), "price_table", _rate_above(listed.requests_kcount or 0, -1) / 1000)


def _rate_above(price: Any, start: int) -> float:
    reached = [tier.price for tier in getattr(price, "tiers", ()) if tier.start <= start]
    return float(reached[-1] if reached else getattr(price, "base", price))
