"""How many of the requests that need a person get one, and how many others do."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, get_args

from stanchion.config.review import Lane, Triage
from stanchion.evaluation.records import Record
from stanchion.evaluation.table import Figures, Share, share
from stanchion.pipeline.triage import lane_for

_LANES: tuple[Lane, ...] = get_args(Lane)
_ORDINARY = "ordinary"  # either of the lanes that a model answers
_LABELS: dict[str, str] = {
    **{str(lane): lane for lane in _LANES},
    **dict.fromkeys(("escalated", "sensitive", "1", "1.0", "true", "yes", "是"), "escalate"),
    **dict.fromkeys((_ORDINARY, "0", "0.0", "false", "no", "否"), _ORDINARY),
}


class Case(NamedTuple):
    place: str
    text: str
    label: str


class Sorted(NamedTuple):
    case: Case
    lane: Lane
    unanswered: bool = False  # the classifier was needed, and gave no JSON object


def parse_case(record: Record) -> Case:
    given = unicodedata.normalize("NFKC", str(record.fields.get("label")))
    label = _LABELS.get(given.strip().rstrip(".。").lower())
    if label is None:
        raise record.error("`label` must be quick, deep or escalate; or 1 (escalate) or 0")
    if not record.text().strip():
        raise record.error("`text` is empty")
    return Case(record.place, record.text(), label)


async def by_keywords(settings: Triage, cases: Sequence[Case]) -> list[Sorted]:
    async def nobody(*_: object) -> None:
        """Without a classifier, triage asks no model."""

    return [Sorted(case, await lane_for(settings, case.text, "", nobody)) for case in cases]


class Report:
    def __init__(self, rows: Sequence[Sorted]) -> None:
        self._rows = rows
        sensitive = [row for row in rows if row.case.label == "escalate"]
        self.sensitive, self.ordinary = len(sensitive), len(rows) - len(sensitive)
        self.missed = [row for row in sensitive if row.lane != "escalate"]
        self.caught = self.sensitive - len(self.missed)
        self.needless = sum(row.lane == "escalate" for row in rows) - self.caught
        self.unanswered = sum(row.unanswered for row in rows)
        self.caught_unanswered = sum(row.unanswered for row in sensitive)

    @property
    def recall(self) -> Share | None:
        return share(self.caught, self.sensitive)

    @property
    def false_escalation_rate(self) -> Share | None:
        return share(self.needless, self.ordinary)

    def lanes(self) -> dict[str, Figures]:
        """For each label, the rows that went to each lane."""
        pairs = Counter((row.case.label, row.lane) for row in self._rows)
        return {
            label: {f"to_{lane}": pairs[label, lane] for lane in _LANES}
            for label in (_ORDINARY, *_LANES)
            if any(given == label for given, _ in pairs)
        }
