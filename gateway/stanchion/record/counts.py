"""What is counted, and the three agent metrics. The console and telemetry both count with this."""

from collections.abc import Iterable, Sequence

from msgspec import Struct, structs

from stanchion.record.record import CallRecord, Outcome, Record

OTHER_TOOL = "other"


def tool_label(about: CallRecord | Outcome) -> str:
    """Names that callers invent share one label, so that the number of labels is bounded."""
    return about.tool if about.known else OTHER_TOOL


def is_request(record: Record) -> bool:
    return record.kind in ("model", "tool")


def new_calls(record: Record) -> list[CallRecord]:
    """The tool calls that no earlier record has counted."""
    return [call for call in record.calls if not call.counted]


def is_loop(call: CallRecord) -> bool:
    return "loop" in call.rules


def needed_person(call: CallRecord, record: Record) -> bool:
    """In `observe` mode a `hold` verdict stops nothing, unless a hold was really made."""
    return call.verdict == "hold" and (not record.observed or bool(call.action))


class Counts(Struct):
    """Stored by position: add new fields at the end."""

    requests: int = 0
    refused: int = 0  # requests with the verdict `deny`
    held: int = 0  # requests with the verdict `hold`
    errors: int = 0  # requests that ended with status 500 or above
    nano_usd: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    pii: int = 0
    injections: int = 0
    tool_calls: int = 0
    calls_denied: int = 0
    calls_held: int = 0  # those that needed a person
    loops: int = 0
    ok: int = 0
    failed: int = 0
    unknown: int = 0
    holds_expired: int = 0

    @property
    def cost_usd(self) -> float:
        return self.nano_usd / 1e9

    @property
    def tool_call_success_rate(self) -> float | None:
        """The share of finished calls that succeeded. An unknown outcome is not a success."""
        finished = self.ok + self.failed + self.unknown
        return self.ok / finished if finished else None

    @property
    def loop_detection_count(self) -> int:
        """The tool calls in which the loop breaker found a loop."""
        return self.loops

    @property
    def human_intervention_ratio(self) -> float | None:
        """The share of tool calls that needed a person."""
        return self.calls_held / self.tool_calls if self.tool_calls else None

    @classmethod
    def total(cls, rows: Iterable[Sequence[int]]) -> "Counts":
        return cls(*map(sum, zip(*rows, strict=True)))

    def row(self) -> Sequence[int]:
        return structs.astuple(self)

    def as_dict(self) -> dict[str, float | None]:
        counts = structs.asdict(self)
        del counts["nano_usd"]
        return counts | {
            "cost_usd": self.cost_usd,
            "tool_call_success_rate": self.tool_call_success_rate,
            "loop_detection_count": self.loop_detection_count,
            "human_intervention_ratio": self.human_intervention_ratio,
        }

    def add(self, record: Record) -> None:
        if is_request(record):
            self.requests += 1
            self.refused += record.verdict == "deny"
            self.held += record.verdict == "hold"
            self.errors += record.status >= 500
        elif record.kind == "action" and record.event == "expired":
            self.holds_expired += 1
        self.nano_usd += round(record.cost_usd * 1e9)
        if usage := record.usage:
            self.input_tokens += usage.input
            self.output_tokens += usage.output
        if record.pii:
            self.pii += sum(record.pii.values())
        self.injections += len(record.injections)
        if record.calls:
            for call in new_calls(record):
                self.add_call(call, record)
        for outcome in record.outcomes:
            self.add_outcome(outcome)

    def add_call(self, call: CallRecord, record: Record) -> None:
        self.tool_calls += 1
        self.calls_denied += call.verdict == "deny"
        self.calls_held += needed_person(call, record)
        self.loops += is_loop(call)

    def add_outcome(self, outcome: Outcome) -> None:
        setattr(self, outcome.status, getattr(self, outcome.status) + 1)
