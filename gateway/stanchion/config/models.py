"""The `models` section: where a model name leads, and what it costs."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, SecretStr, model_validator

from stanchion.config.values import Seconds, Settings


class Price(Settings):
    """USD per million tokens."""

    input: float = Field(ge=0)
    output: float = Field(default=0, ge=0)
    cached: float | None = Field(default=None, ge=0)
    """Input read from the provider's cache. Default: the input price."""
    cache_write: float | None = Field(default=None, ge=0)
    """Input written to the provider's cache. Default: the input price."""


class Model(Settings):
    api: Literal["openai", "anthropic"] = "openai"
    base_url: str | None = Field(default=None, pattern=r"^https?://[^/\s]+")
    """As that provider's SDK takes it. Default: the provider's own."""
    api_key: SecretStr | None = None
    forward_credential: bool = False
    """Send the caller's own provider credential. The gateway key goes in `x-stanchion-key`."""
    headers: dict[str, SecretStr] = {}
    model: str | None = None
    """The upstream's name for the model. Default: the name that was routed here."""
    litellm: dict[str, Any] | None = None
    """LiteLLM's parameters, `model` among them, for a provider with an API of its own."""
    price: Price | None = None
    """Default: LiteLLM's table."""
    fallbacks: tuple[str, ...] = ()
    """Models to try, in order, when this one fails before its first byte."""
    in_house: bool = False
    """May receive the data that an agent lists under `in_house`."""
    timeout: Seconds = 600
    """The longest silence from the upstream."""
    ca_file: Path | None = None

    @model_validator(mode="after")
    def _litellm_names_a_model(self) -> Self:
        if self.litellm is not None and "model" not in self.litellm:
            raise ValueError("litellm needs a model, as in {model: bedrock/amazon.nova-lite-v1:0}")
        return self
