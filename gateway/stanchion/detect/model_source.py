"""Where a user's own ONNX model comes from."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, model_validator


class ModelSource(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str | None = None
    """A repository on the Hugging Face Hub."""
    folder: Path | None = None
    file: str = "model.onnx"
    """The model inside it; tokenizer.json and config.json lie beside it or at the top."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.name is None) == (self.folder is None):
            raise ValueError("give the classifier either a `name` or a `folder`")
        return self
