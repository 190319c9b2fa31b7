"""The `policy` section."""

from pathlib import Path

from stanchion.config.values import Settings


class PolicySource(Settings):
    dir: Path | None = None
    url: str | None = None
