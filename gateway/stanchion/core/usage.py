"""What a model call used, in terms that every provider can be mapped to."""

from msgspec import Struct


class Usage(Struct, frozen=True, omit_defaults=True):
    """`input` includes the cached and cache-write tokens; `output` includes the reasoning ones."""

    input: int = 0
    output: int = 0
    cached: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0  # the part of `cache_write` that is kept for an hour
    reasoning: int = 0
    estimated: bool = False
