"""Calls through LiteLLM, for a provider that does not speak the caller's API."""

from stanchion.config.models import Model
from stanchion.upstream.call import Transport


async def open_transport(entry: str, model: Model, upstream_name: str) -> Transport:
    raise NotImplementedError
