"""What the gateway remembers of a session: only what a request's own history cannot tell."""

from itertools import islice
from typing import Any, Literal

from msgspec import Struct

from stanchion.policy.facts import Source

StepStatus = Literal["released", "ok", "failed", "unknown", "refused", "pending"]


class Value(Struct, array_like=True):
    """Something that was redacted."""

    type: str
    token: str  # its placeholder, or its mask
    anchor: str  # the digest of the text in which it was first found


class Step(Struct, omit_defaults=True):
    """A tool call, and what became of it."""

    id: str
    tool: str
    key: str  # the same for the same tool and arguments
    args: Any
    turn: str  # the user turn that it belongs to
    status: StepStatus
    time: float = 0
    result: str = ""
    result_digest: str = ""
    recorded: bool = False  # the gateway ran it
    action: str = ""
    # For the tool door: whether the model door released it, and how things stood then.
    proposed: bool = False
    tainted: bool = True
    sources: tuple[Source, ...] = ()


class Origin(Struct, array_like=True):
    """A text that argument values can be traced to."""

    origin: Literal["operator", "user", "trusted_tool", "untrusted_tool"]
    text: str
    tool: str | None = None
    asked: str = ""  # the arguments of the call that returned it


class Unsent(Struct):
    """The end of a stored conversation that the gateway answered, so that the provider lacks it."""

    items: list[Any]  # redacted, as the provider is to get them
    uninspected: list[str]


class Memory(Struct, omit_defaults=True):
    """A session is a log of these, each holding what one request added."""

    user: str = ""  # whose entry it is; `*` for an admin's
    marks: dict[str, Any] = {}  # `started`, `tainted`, `injected`, `turn`, ...
    values: dict[str, Value] = {}
    written: dict[str, str] = {}  # by digest of what we delivered: the model's own text, or ""
    replies: dict[str, bool] = {}  # the fingerprints of those that came through here
    splices: dict[str, list[Any]] = {}  # by turn: the items that the provider knows in its place
    notes: dict[str, list[Any]] = {}  # by turn: the items that we put after it
    owed: dict[str, dict[str, list[Any]]] = {}  # by stored response: answers to withheld calls
    stored: dict[str, list[str]] = {}  # by stored response: its model, and its id upstream
    unsent: dict[str, Unsent] = {}  # by stored response of the gateway's own
    holds: dict[str, bool] = {}  # True while the model has not heard of the decision
    steps: dict[str, Step] = {}
    counted: dict[str, bool] = {}  # calls whose outcome has been recorded
    origins: dict[str, Origin] = {}  # texts that later requests will not carry

    def absorb(self, later: "Memory") -> None:
        for field, most in _MOST.items():
            if additions := getattr(later, field):
                known = getattr(self, field)
                known.update(additions)
                for key in list(islice(known, max(0, len(known) - most))):
                    del known[key]


# The oldest entries go first. What is forgotten is scanned again, or counts as untrusted.
_MOST = {
    "marks": 100,
    "values": 200_000,
    "written": 20_000,
    "replies": 20_000,
    "splices": 1000,
    "notes": 1000,
    "owed": 1000,
    "stored": 5000,
    "unsent": 100,
    "holds": 1000,
    "steps": 1000,
    "counted": 5000,
    "origins": 500,
}
