"""Mistakes that show only when one section is held against another."""

from collections.abc import Iterator

from stanchion.config.problems import Remark
from stanchion.config.root import Config


def cross_check(config: Config) -> Iterator[Remark]:
    if not (config.models or config.mcp_servers or config.http_tools):
        yield Remark((), "there is no upstream. Add one under models, mcp_servers or http_tools.")
