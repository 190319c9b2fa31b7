"""The `detectors.injection` block of the configuration, and what the scores mean."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, model_validator

from stanchion.detect.findings import Channel

REPORTED = 0.3
"""Passages that score less are left out of a report."""
SUSPECT = 0.5
"""From here a text is flagged. About one clean document in a hundred gets this far."""
CERTAIN = 0.9
"""From here a finding is sure enough to cut a passage, withhold a tool or refuse a turn."""


class ClassifierSettings(BaseModel):
    """An ONNX sequence classifier that runs beside the built-in model."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str | None = None
    """A repository on the Hugging Face Hub."""
    folder: Path | None = None
    file: str = "model.onnx"
    """The model inside it; tokenizer.json and config.json lie beside it or at the top."""
    label: str = "INJECTION"
    """The entry of `id2label` in config.json that means an attack."""
    channels: frozenset[Channel] = frozenset({"user", "tool_result"})

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.name is None) == (self.folder is None):
            raise ValueError("give the classifier either a `name` or a `folder`")
        return self


class InjectionSettings(BaseModel):
    """Detectors to run beside the built-in one. The highest score wins."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    classifier: ClassifierSettings | None = None
    plugins: tuple[str, ...] = ()
    """Names of entry points in the group `stanchion.injection_detectors`."""
