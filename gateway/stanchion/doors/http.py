"""Plain ASGI helpers for agent traffic."""

import asyncio
import gzip
import io
import math
import zlib
from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from typing import Any

import zstandard

from stanchion.config.listening import Limits
from stanchion.core import jsonio
from stanchion.core.errors import ClientGone, Malformed, Refusal, TooLarge

Scope = MutableMapping[str, Any]
Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Headers = list[tuple[bytes, bytes]]

JSON = b"application/json"


def header_map(scope: Scope) -> dict[str, str]:
    return {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}


async def read_body(headers: dict[str, str], receive: Receive, limits: Limits) -> bytes:
    if int(headers.get("content-length", 0)) > limits.body:
        raise _too_large(limits)
    chunks, size = [], 0
    try:
        async with asyncio.timeout(limits.client_timeout):
            while True:
                message = await receive()
                if message["type"] != "http.request":
                    raise ClientGone("The client left before it had sent its request.")
                chunks.append(message["body"])
                size += len(chunks[-1])
                if size > limits.body:
                    raise _too_large(limits)
                if not message.get("more_body"):
                    break
    except TimeoutError:
        raise Malformed("The request body did not arrive in time.", code="too_slow") from None
    body = b"".join(chunks)
    encoding = headers.get("content-encoding")
    return await asyncio.to_thread(_inflate, body, encoding, limits) if encoding else body


async def send_bytes(
    send: Send, status: int, body: bytes, headers: Iterable[tuple[bytes, bytes]], kind: bytes = JSON
) -> None:
    fields = [(b"content-type", kind), (b"content-length", b"%d" % len(body)), *headers]
    await send({"type": "http.response.start", "status": status, "headers": fields})
    await send({"type": "http.response.body", "body": body})


async def send_json(
    send: Send, status: int, value: jsonio.Json, headers: Iterable[tuple[bytes, bytes]] = ()
) -> None:
    await send_bytes(send, status, jsonio.encode(value), headers)


def retry_headers(refusal: Refusal) -> Headers:
    headers = [(b"x-should-retry", b"true" if refusal.retryable else b"false")]
    if refusal.retry_after is not None:
        headers.append((b"retry-after", b"%d" % math.ceil(refusal.retry_after)))
    return headers


def _inflate(body: bytes, encoding: str, limits: Limits) -> bytes:
    most = limits.body + 1
    try:
        match encoding.strip().lower():
            case "identity":
                plain = body
            case "gzip":
                plain = gzip.GzipFile(fileobj=io.BytesIO(body)).read(most)
            case "deflate":
                plain = zlib.decompressobj().decompress(body, most)
            case "zstd":
                reader = zstandard.ZstdDecompressor().stream_reader(body, read_across_frames=True)
                plain = reader.read(most)
            case _:
                raise Malformed("Content-Encoding must be gzip, deflate or zstd.")
    except (OSError, EOFError, zlib.error, zstandard.ZstdError):
        raise Malformed("The body is not compressed as its Content-Encoding says.") from None
    if len(plain) > limits.body:
        raise _too_large(limits)
    return plain


def _too_large(limits: Limits) -> TooLarge:
    return TooLarge(f"The request is larger than {limits.body} bytes (limits.body).")
