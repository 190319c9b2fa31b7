"""Rules for one argument of a tool."""

from typing import Literal

from pydantic import Field

from stanchion.config.values import Settings


class ArgumentRule(Settings):
    kind: Literal["sql", "path", "url", "shell"] | None = None
    """Parse the value, and give policy the facts."""
    sources: tuple[Literal["operator", "user", "trusted_tool"], ...] = Field((), alias="from")
    """The value must have come from one of these."""
