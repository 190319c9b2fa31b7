"""HTTP clients that go only where they are sent."""

import asyncio
from collections.abc import Awaitable
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

from pyreqwest.client import Client, ClientBuilder
from pyreqwest.exceptions import PyreqwestError

from stanchion import __version__

_T = TypeVar("_T")
_CONNECT_TIMEOUT = 10


def new_client(ca_file: Path | None = None, timeout: float = 600) -> Client:
    """`timeout` is the longest silence, not the longest request."""
    builder = (
        ClientBuilder()
        .user_agent(f"stanchion/{__version__}")
        .follow_redirects(False)
        .connect_timeout(timedelta(seconds=min(timeout, _CONNECT_TIMEOUT)))
        .read_timeout(timedelta(seconds=timeout))
        # Below the five seconds after which uvicorn and Node close an idle connection.
        .pool_idle_timeout(timedelta(seconds=4))
    )
    if ca_file:
        builder = builder.add_root_certificate_pem(ca_file.read_bytes())
    return builder.build()


def never_connected(error: PyreqwestError) -> bool:
    """pyreqwest raises `ConnectError` also for a connection that broke after the request left."""
    details = getattr(error, "details", None) or {}
    return any(
        cause["message"] == "client error (Connect)" for cause in details.get("causes") or ()
    )


async def cancellable(step: Awaitable[_T]) -> _T:
    """pyreqwest swallows a cancellation that comes just as its result is ready."""
    task = asyncio.current_task()
    assert task
    before = task.cancelling()
    result = await step
    if task.cancelling() > before:
        raise asyncio.CancelledError
    return result
