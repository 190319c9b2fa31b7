"""From the model name in a request to the upstream that serves it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from stanchion.config.lookup import model_entry
from stanchion.config.models import Model
from stanchion.config.root import Config
from stanchion.core.cache import Recent
from stanchion.core.errors import NotFound
from stanchion.upstream.call import Api, Transport
from stanchion.upstream.http import new_client
from stanchion.upstream.native import NativeTransport
from stanchion.upstream.prices import Tariff, tariff_for

_LONGEST_NAME = 256
_OPENAI_ITSELF = re.compile(r"https://[^/]*\.(?:openai|azure)\.com(?:[/:]|$)")


@dataclass(frozen=True, slots=True)
class Route:
    name: str
    entry: str  # the name or glob in the configuration
    label: str  # the name, fit for a log
    model: Model
    upstream_name: str
    provider: str
    tariff: Tariff | None
    native: Transport

    @property
    def api(self) -> Api:
        return self.model.api

    @property
    def knows_only_max_tokens(self) -> bool:
        """OpenAI's reasoning models refuse `max_tokens`. Some other servers know nothing else."""
        return bool(self.model.base_url and not _OPENAI_ITSELF.match(self.model.base_url))

    async def transport(self, api: Api) -> Transport:
        if self.model.litellm is None and self.model.api == api:
            return self.native
        # LiteLLM costs seconds and 200 MB, so it is loaded only for a call that needs it.
        from stanchion.upstream.translated import open_transport

        return await open_transport(self.entry, self.model, self.upstream_name)


class Routes:
    def __init__(self, config: Config, blank: Callable[[str], str]) -> None:
        self._config = config
        self._blank = blank
        self._transports = {
            entry: NativeTransport(entry, model, new_client(model.ca_file, model.timeout))
            for entry, model in config.models.items()
        }
        self._routes: Recent[str, Route] = Recent(1024)

    def get(self, name: str) -> Route:
        route = self._routes.get(name)
        if route is None:
            route = self._resolve(name)
            self._routes.put(name, route)
        return route

    def _resolve(self, name: str) -> Route:
        entry = model_entry(self._config, name) if len(name) <= _LONGEST_NAME else None
        if entry is None:
            raise NotFound(
                f"The model {name[:_LONGEST_NAME]!r} is not in the gateway's `models`.",
                code="model_not_found",
                reasons=["The model is not in the gateway's `models`."],
            )
        model = self._config.models[entry]
        upstream_name, provider = model.model or name, str(model.api)
        if model.litellm:
            upstream_name = model.litellm["model"].replace("*", upstream_name)
            provider = upstream_name.partition("/")[0] if "/" in upstream_name else provider
        tariff = tariff_for(model, upstream_name)
        label = name if name == entry else self._blank(name)
        native = self._transports[entry]
        return Route(name, entry, label, model, upstream_name, provider, tariff, native)
