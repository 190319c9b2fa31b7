"""LiteLLM's exceptions as the gateway's own, with their status and without credentials."""

import os
import re
from collections.abc import Iterator

from stanchion.core import jsonio
from stanchion.core.errors import Refusal, UpstreamFailed, UpstreamTimeout
from stanchion.upstream.call import NEVER_SENT
from stanchion.upstream.translated.library import NO_DOWNLOADS
from stanchion.upstream.translated.parameters import Arguments, untranslatable

_CREDENTIAL = re.compile("key|secret|token|password|credential|header", re.IGNORECASE)
_SHORTEST_CREDENTIAL = 8
_PREFIXES = re.compile(r"^(?:litellm\.\w+: ?)+")
_LONGEST_MESSAGE = 4000


class Rejected(UpstreamFailed):
    """The provider answered with an error, or LiteLLM found that it would."""

    code = "upstream_error"

    def __init__(self, status: int, message: str, headers: list[tuple[bytes, bytes]]) -> None:
        super().__init__(message, reasons=[f"The upstream answered {status}."])
        self.status = status
        self.headers = headers


def timed_out(entry: str) -> UpstreamTimeout:
    return UpstreamTimeout(f"The upstream of {entry} did not answer in time.")


def failure(error: Exception, entry: str, provider: Arguments) -> Refusal:
    if isinstance(error, Refusal):
        return error
    # By name, as aiohttp and two versions of httpx each have their own.
    kinds = {kind.__name__ for cause in _causes(error) for kind in type(cause).__mro__}
    if kinds & {"ClientConnectorError", "ConnectTimeout", "ConnectionTimeoutError"}:
        return UpstreamFailed(
            f"The upstream of {entry} cannot be reached. "
            "Check its base_url, and its ca_file if it has a private certificate.",
            code=NEVER_SENT,
        )
    if kinds & {"TimeoutError", "TimeoutException"}:
        return timed_out(entry)
    if NO_DOWNLOADS in str(error):
        return untranslatable("A URL of an image or a file", "Send its content instead.")
    if kinds & {"TransportError", "ClientConnectionError", "ClientPayloadError"}:
        return UpstreamFailed(f"The upstream of {entry} broke off the connection.")
    # The innermost is the provider's own: LiteLLM maps some to others.
    statuses = (getattr(cause, "status_code", None) for cause in _causes(error))
    status = [502, *(code for code in statuses if type(code) is int and 400 <= code < 600)][-1]
    message = _without_credentials(str(getattr(error, "message", error)), provider)
    message = _PREFIXES.sub("", message.partition("Traceback (most")[0])[:_LONGEST_MESSAGE].strip()
    sent = getattr(error, "litellm_response_headers", None) or {}
    waits = [
        (name.encode(), sent[name].encode()) for name in sent if name.startswith("retry-after")
    ]
    return Rejected(status, message, waits)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _without_credentials(message: str, provider: Arguments) -> str:
    """LiteLLM also takes credentials from the environment."""
    for path, value in jsonio.leaves({**os.environ, **provider}):
        long = isinstance(value, str) and len(value) >= _SHORTEST_CREDENTIAL
        if long and _CREDENTIAL.search(str(path[0])):
            message = message.replace(value.removeprefix("Bearer "), "[SECRET]")
    return message
