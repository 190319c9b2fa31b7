"""The built-in detector together with those that the configuration adds."""

from importlib.metadata import entry_points
from typing import Protocol

from stanchion.detect.findings import Channel, InjectionReport
from stanchion.detect.injection.builtin import BuiltinDetector, combine
from stanchion.detect.injection.settings import InjectionSettings

PLUGIN_GROUP = "stanchion.injection_detectors"


class Detector(Protocol):
    """What a plugin's entry point returns when called. It is used from several threads."""

    def check(self, text: str, channel: Channel) -> InjectionReport: ...


class InjectionDetector:
    """Scores a text for the channel that it came through. Thread-safe.

    Construction raises ValueError for a classifier or plugin that cannot be used.
    """

    def __init__(self, settings: InjectionSettings) -> None:
        self._detectors: list[Detector] = [BuiltinDetector(), *map(_plugin, settings.plugins)]
        if settings.classifier:
            from stanchion.detect.injection.classifier import OnnxClassifier

            self._detectors.append(OnnxClassifier(settings.classifier))

    def check(self, text: str, channel: Channel) -> InjectionReport:
        return combine([detector.check(text, channel) for detector in self._detectors])


def _plugin(name: str) -> Detector:
    installed = entry_points(group=PLUGIN_GROUP)
    if name not in installed.names:
        known = ", ".join(sorted(installed.names)) or "none"
        raise ValueError(f"no injection detector named {name} is installed (installed: {known})")
    detector: Detector = installed[name].load()()
    return detector
