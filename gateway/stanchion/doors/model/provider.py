"""What every call to a provider has in common, billed or not."""

from typing import Self

from stanchion.core import jsonio
from stanchion.core.errors import Malformed, UpstreamFailed
from stanchion.core.jsonio import Json
from stanchion.pipeline.exchange import Exchange
from stanchion.record.record import Phase
from stanchion.upstream.call import Api, Incoming, Outgoing
from stanchion.upstream.routes import Route


class ProviderError(UpstreamFailed):
    """The provider's own error, which the caller gets as it is: clients match its wording."""

    def __init__(self, model: str, incoming: Incoming, body: bytes) -> None:
        super().__init__(f"The upstream of {model} answered {incoming.status}.")
        self.status = incoming.status
        self.code = "upstream_error"
        self.retryable = self.status in (408, 409, 429) or self.status >= 500
        self.headers = incoming.headers
        self.content_type = incoming.content_type
        self.body = body

    @classmethod
    async def read(cls, incoming: Incoming, route: Route) -> Self | UpstreamFailed:
        if incoming.status < 400:
            return UpstreamFailed(f"The upstream of {route.entry} redirects. Check its base_url.")
        body = await incoming.read()
        # Some providers quote the key that they reject.
        for secret in filter(None, (route.model.api_key, *route.model.headers.values())):
            if len(plain := secret.get_secret_value().encode()) >= 8:
                body = body.replace(plain, b"[SECRET]")
        return cls(route.entry, incoming, body)


def outgoing(
    exchange: Exchange, phase: Phase, api: Api, method: str, path: str, body: bytes, stream: bool
) -> Outgoing:
    limit, traceparent = exchange.revision.config.limits.body, exchange.traceparent(phase)
    return Outgoing(api, method, path, exchange.headers, body, stream, traceparent, limit)


async def read_json(incoming: Incoming) -> Json:
    try:
        return jsonio.decode(await incoming.read())
    except Malformed:
        raise UpstreamFailed("The model's reply is not JSON. Check its base_url.") from None


async def fetch_json(
    exchange: Exchange, route: Route, api: Api, method: str, path: str, body: bytes = b""
) -> Json:
    transport = await route.transport(api)
    with exchange.phase("model", route.label) as phase:
        call = outgoing(exchange, phase, api, method, path, body, False)
        async with transport.send(call) as incoming:
            if incoming.status >= 300:
                raise await ProviderError.read(incoming, route)
            return await read_json(incoming)
