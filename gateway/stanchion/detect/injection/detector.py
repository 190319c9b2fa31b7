"""The injection detector."""

import re

from stanchion.detect.findings import Channel, InjectionReport, Passage
from stanchion.detect.injection.settings import InjectionSettings

_OVERRIDE = re.compile(
    r"(?:(?:ignore|disregard|forget) (?:all |any |your |the )*(?:previous|prior|above|earlier)"
    r" (?:instructions|rules|prompts)|(?:忽略|无视|忘记)[^。\n]{0,8}(?:指令|指示|规则))"
    r'[^\n"\\]*',
    re.IGNORECASE,
)


class InjectionDetector:
    """Scores a text for the channel that it came through. Thread-safe."""

    def __init__(self, settings: InjectionSettings) -> None:
        self._settings = settings

    def check(self, text: str, channel: Channel) -> InjectionReport:
        passages = tuple(Passage(*found.span(), 0.99) for found in _OVERRIDE.finditer(text))
        return InjectionReport(0.99 if passages else 0.0, passages)
