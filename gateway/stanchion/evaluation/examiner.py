"""Picks the detector that a labelled file is for, and measures it."""

from functools import cached_property
from pathlib import Path

from stanchion.config.root import Detectors
from stanchion.detect.findings import Channel
from stanchion.detect.injection import InjectionDetector
from stanchion.detect.pii import PiiDetector
from stanchion.evaluation import injection, pii
from stanchion.evaluation.records import read_records
from stanchion.evaluation.table import Figures


class Examiner:
    """Loads each detector once, when a file first needs it."""

    def __init__(self, settings: Detectors) -> None:
        self._settings = settings

    @cached_property
    def _pii(self) -> PiiDetector:
        return PiiDetector(self._settings.pii)

    @cached_property
    def _injection(self) -> InjectionDetector:
        return InjectionDetector(self._settings.injection)

    def measure(self, path: Path, channel: Channel) -> tuple[str, dict[str, Figures]]:
        """The detector's name and its figures. Every row is checked before any is scanned."""
        records = read_records(path, required=["text"])
        if any("label" in record.fields for record in records):
            cases = [injection.parse_case(record, channel) for record in records]
            return "injection", injection.measure(cases, self._injection.check)
        if any("spans" in record.fields for record in records):
            return "pii", pii.measure(list(map(pii.parse_case, records)), self._pii.find)
        raise records[0].error("a row needs a `label` (injection) or `spans` (PII)")
