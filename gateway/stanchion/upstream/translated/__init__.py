"""Calls through LiteLLM, for a provider that does not speak the caller's API."""

from stanchion.config.models import Model
from stanchion.config.root import Config
from stanchion.upstream.call import Transport
from stanchion.upstream.translated import library
from stanchion.upstream.translated.transport import TranslatedTransport


async def preload(config: Config) -> None:
    """Load LiteLLM now if an entry names it, so that no request has to wait for that."""
    if any(model.litellm for model in config.models.values()):
        await library.load()


async def open_transport(entry: str, model: Model, upstream_name: str) -> Transport:
    return TranslatedTransport(await library.load(), entry, model, upstream_name)
