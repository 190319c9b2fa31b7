"""How the ports are served, and how much they take."""

from pathlib import Path

from pydantic import Field

from stanchion.config.values import Bytes, Seconds, Settings


class Tls(Settings):
    cert: Path
    key: Path


class Limits(Settings):
    body: Bytes = 32 << 20
    """The largest request or reply, also after decompression."""
    concurrency: int = Field(default=4096, gt=0)
    """Requests in progress on one worker."""
    client_timeout: Seconds = 60
    """How long a client may take to send its request, or to read a piece of the reply."""
    drain: Seconds = 60
    """How long a stopping gateway waits for streams and writes to finish."""
