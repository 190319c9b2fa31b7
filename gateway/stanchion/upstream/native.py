"""Calls to a provider that speaks the caller's own API."""

from types import TracebackType

from pyreqwest.client import Client
from pyreqwest.exceptions import BuilderError, PyreqwestError
from pyreqwest.request import StreamRequest

from stanchion.config.models import Model
from stanchion.core.errors import Malformed, Unauthenticated, UpstreamFailed, UpstreamTimeout
from stanchion.upstream.call import NEVER_SENT, Outgoing
from stanchion.upstream.http import cancellable, never_connected

_BASE_URLS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
_SENT_ON = (
    "anthropic-", "openai-beta", "x-codex-", "x-openai-subagent", "x-claude-code-", "x-app",
    "session_id", "session-id", "thread_id", "thread-id", "originator", "user-agent", "tracestate",
)  # fmt: skip
_CREDENTIALS = (
    "authorization", "x-api-key", "openai-organization", "openai-project", "chatgpt-account-id",
)  # fmt: skip
_SENT_BACK = (
    "retry-after", "x-should-retry", "x-request-id", "request-id", "x-ratelimit-", "anthropic-",
    "openai-processing-ms", "openai-model", "x-codex-", "x-reasoning-included",
)  # fmt: skip


class NativeTransport:
    def __init__(self, name: str, model: Model, client: Client) -> None:
        self._name = name
        self._client = client
        self._forward_credential = model.forward_credential
        base_url = (model.base_url or _BASE_URLS[model.api]).rstrip("/")
        self._base_url = f"{base_url}/v1" if model.api == "anthropic" else base_url
        self._defaults = {"content-type": "application/json"}
        if model.api == "anthropic":
            self._defaults["anthropic-version"] = "2023-06-01"
        self._fixed = {k.lower(): v.get_secret_value() for k, v in model.headers.items()}
        if key := model.api_key and model.api_key.get_secret_value():
            if model.api == "anthropic":
                self._fixed.setdefault("x-api-key", key)
            else:
                self._fixed.setdefault("authorization", f"Bearer {key}")

    def send(self, outgoing: Outgoing) -> "_Response":
        headers = {**self._defaults, "traceparent": outgoing.traceparent}
        for name, value in outgoing.headers.items():
            if name.startswith(_SENT_ON):
                headers[name] = value
        headers.update(self._fixed)
        if self._forward_credential:
            headers.update(callers_credential(outgoing))
        try:
            request = self._client.request(outgoing.method, self._base_url + outgoing.path)
            request = request.headers(headers).body_bytes(outgoing.body)
            if outgoing.stream:
                # By default the client collects 64 KB before it hands anything over.
                request = request.streamed_read_buffer_limit(0)
            return _Response(self._name, request.build_streamed(), outgoing.limit)
        except (BuilderError, ValueError):
            raise Malformed("A header or the URL cannot be sent on.") from None


def callers_credential(outgoing: Outgoing) -> dict[str, str]:
    # Without its own header the gateway key is the credential, and must not leave.
    if "x-stanchion-key" not in outgoing.headers:
        raise Unauthenticated(
            "This model takes your own provider credential. "
            "Send the gateway key in the x-stanchion-key header."
        )
    gateway_key = outgoing.headers["x-stanchion-key"]
    return {
        name: value
        for name, value in outgoing.headers.items()
        if name in _CREDENTIALS and not value.endswith(gateway_key)
    }


class _Response:
    __slots__ = ("_left", "_model", "_reader", "_request", "content_type", "headers", "status")

    def __init__(self, model: str, request: StreamRequest, limit: int) -> None:
        self._model = model
        self._request = request
        self._left = limit

    async def __aenter__(self) -> "_Response":
        try:
            response = await cancellable(self._request.__aenter__())
        except PyreqwestError as error:
            raise self._failure(error) from error
        self.status = response.status
        self.content_type = response.get_header("content-type") or ""
        self.headers = [
            (name.encode(), value.encode())
            for name, value in response.headers.items()
            if name.startswith(_SENT_BACK)
        ]
        self._reader = response.body_reader
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        await self._request.__aexit__(None, None, None)

    async def chunk(self) -> bytes | None:
        try:
            chunk = await cancellable(self._reader.read_chunk())
        except PyreqwestError as error:
            raise self._failure(error) from error
        return None if chunk is None else chunk.to_bytes()

    async def read(self) -> bytes:
        chunks = []
        while (chunk := await self.chunk()) is not None:
            self._left -= len(chunk)
            if self._left < 0:
                raise UpstreamFailed(f"The reply of {self._model} is larger than limits.body.")
            chunks.append(chunk)
        return b"".join(chunks)

    def _failure(self, error: PyreqwestError) -> UpstreamFailed:
        if never_connected(error):
            return UpstreamFailed(
                f"The upstream of {self._model} cannot be reached. "
                "Check its base_url, and its ca_file if it has a private certificate.",
                code=NEVER_SENT,
            )
        if isinstance(error, TimeoutError):
            return UpstreamTimeout(f"The upstream of {self._model} did not answer in time.")
        return UpstreamFailed(f"The upstream of {self._model} broke off the connection.")
