"""What the detectors report. Offsets are code points in the text as it was given."""

from typing import Literal, NamedTuple

Channel = Literal["user", "tool_result", "tool_description", "system"]


class Finding(NamedTuple):
    """One piece of personal data, or one secret."""

    start: int
    end: int
    type: str


class Passage(NamedTuple):
    """A stretch of text that reads like a planted instruction."""

    start: int
    end: int
    score: float


class InjectionReport(NamedTuple):
    """The highest score in a text, and its suspect passages in order, without overlaps."""

    score: float
    passages: tuple[Passage, ...]
