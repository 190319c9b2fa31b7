"""An agent's `output` and `triage` settings."""

from typing import Annotated, Literal

import regex
from pydantic import AfterValidator, Field

from stanchion.config.values import Seconds, Settings

Lane = Literal["quick", "deep", "escalate"]
OutputFinding = Literal["link", "prompt_leak", "forbidden", "schema", "quote", "judge"]
WriteStatus = Literal["refused", "failed", "pending", "unknown"]


def _compiles(pattern: str) -> str:
    try:
        empty = regex.search(pattern, "")
    except regex.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    if empty:
        raise ValueError("this pattern matches the empty text, and so every text")
    return pattern


Pattern = Annotated[str, AfterValidator(_compiles)]
Term = Annotated[str, Field(pattern=r"\S")]


class JudgeModel(Settings):
    model: str
    criteria: str
    """What a reply must satisfy."""
    timeout: Seconds = 30


class OutputReview(Settings):
    links: bool = True
    """Remove links and images that would carry data to a host outside `allowed_hosts`."""
    prompt_leak: Literal["opening", "anywhere", "allow"] = "opening"
    """Remove a copy of the system prompt that starts at its opening, or anywhere in it."""
    forbidden: tuple[Term, ...] = ()
    """Terms to remove, in any letter case."""
    forbidden_patterns: tuple[Pattern, ...] = ()
    quotes: Literal["unchecked", "checked", "required"] = "unchecked"
    """Whether quotations must occur in the session's sources, and whether there must be one."""
    judge: JudgeModel | None = None
    refuse: tuple[OutputFinding, ...] = ("schema", "quote", "judge")
    """The findings for which the whole reply is refused."""
    hold: tuple[OutputFinding | Literal["always"], ...] = ()
    """The findings for which the whole reply waits for a person. They outrank `refuse`."""
    statuses: tuple[WriteStatus, ...] = ("refused", "failed", "pending", "unknown")
    """The statuses of this turn's writes that a reply must own up to."""

    @property
    def needs_whole_reply(self) -> bool:
        """Nothing may be streamed before the verdict."""
        removed = {"link", "prompt_leak", "forbidden"}.intersection(self.refuse)
        return bool(self.judge or self.hold or removed or self.quotes != "unchecked")


class Classifier(Settings):
    model: str
    instructions: str = ""
    """What the three lanes mean for this agent."""
    min_confidence: float = Field(default=0.7, ge=0, le=1)
    timeout: Seconds = 10


class Triage(Settings):
    quick: str | None = None
    """The model for simple requests. It is shown no tools. Default: the one asked for."""
    deep: str | None = None
    """The model for hard requests. Default: the one asked for."""
    keywords: dict[Lane, tuple[Term, ...]] = {}
    classifier: Classifier | None = None
    default: Lane = "deep"
    """The lane when no keyword matches and there is no classifier."""
