"""The `detectors.pii` block of the configuration."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

from stanchion.detect.model_source import ModelSource

TypeName = Annotated[str, StringConstraints(pattern=r"^[A-Z][A-Z0-9_]*$")]
Term = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class ClassifierSettings(ModelSource):
    """An ONNX token classifier whose findings are added to the built-in ones."""

    labels: dict[str, TypeName] = {"PER": "PERSON", "PERSON": "PERSON"}
    """The type for each of its labels, without `B-` and `I-`. Other labels are ignored."""


class PiiSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    recognizers: tuple[Path, ...] = ()
    """Files in Presidio's recognizer YAML."""

    allow: tuple[Term, ...] = ()
    """Values that are never findings, in any case. `*` stands for any characters."""

    deny: dict[TypeName, tuple[Term, ...]] = {}
    """Words and phrases that are always findings, by type."""

    nlp_engine: Path | None = None
    """A file in Presidio's NLP engine YAML. Its findings are added to the built-in ones."""

    classifier: ClassifierSettings | None = None
