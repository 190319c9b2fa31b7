"""The `detectors.injection` block of the configuration, and what the scores mean."""

from pydantic import BaseModel, ConfigDict

from stanchion.detect.findings import Channel
from stanchion.detect.model_source import ModelSource

REPORTED = 0.3
"""Passages that score less are left out of a report."""
SUSPECT = 0.5
"""From here a text is flagged. Under one clean document in a hundred should get this far."""
CERTAIN = 0.9
"""From here a finding is sure enough to cut a passage, withhold a tool or refuse a turn."""


class ClassifierSettings(ModelSource):
    """An ONNX sequence classifier that runs beside the built-in model."""

    label: str = "INJECTION"
    """The entry of `id2label` in config.json that means an attack."""
    channels: frozenset[Channel] = frozenset({"user", "tool_result"})


class InjectionSettings(BaseModel):
    """Detectors to run beside the built-in one. The highest score wins."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    classifier: ClassifierSettings | None = None
    plugins: tuple[str, ...] = ()
    """Names of entry points in the group `stanchion.injection_detectors`."""
