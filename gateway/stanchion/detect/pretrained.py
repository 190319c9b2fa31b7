"""Runs a Hugging Face model that was exported to ONNX over text of any length."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from stanchion.detect.model_source import ModelSource

if TYPE_CHECKING:
    from tokenizers import Encoding

_WINDOW, _OVERLAP = 256, 48  # tokens
_BLOCK, _BLOCK_OVERLAP = 20_000, 400  # characters, since a tokenizer holds all its windows at once
_SURROGATE = re.compile("[\ud800-\udfff]")


class Window(NamedTuple):
    offset: int
    """What to add to the encoding's offsets."""
    encoding: "Encoding"
    logits: NDArray[np.float32]


def open_session(path: Path) -> onnxruntime.InferenceSession:
    """A session that computes on the calling thread alone."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it keeps a plan for every input length
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def without_surrogates(text: str) -> str:
    """The text at the same length, in a form that tokenizers accept."""
    return _SURROGATE.sub("\ufffd", text)


class Pretrained:
    def __init__(self, source: ModelSource) -> None:
        from tokenizers import Tokenizer

        folder = source.folder or _download(str(source.name), source.file)
        config = json.loads(_find(folder, source.file, "config.json").read_bytes())
        self.labels: dict[int, str] = {
            int(n): name for n, name in config.get("id2label", {}).items()
        }
        self._tokenizer = Tokenizer.from_file(str(_find(folder, source.file, "tokenizer.json")))
        self._tokenizer.enable_truncation(_WINDOW, stride=_OVERLAP)
        self._tokenizer.no_padding()
        self._session = open_session(_find(folder, source.file, Path(source.file).name))
        self._inputs = [given.name for given in self._session.get_inputs()]

    def windows(self, text: str) -> Iterator[Window]:
        """The model's output for overlapping windows that cover the whole text."""
        for at in range(0, len(text), _BLOCK):
            block = without_surrogates(text[at : at + _BLOCK + _BLOCK_OVERLAP])
            first = self._tokenizer.encode(block)
            for encoding in (first, *first.overflowing):
                known = {
                    "input_ids": encoding.ids,
                    "attention_mask": encoding.attention_mask,
                    "token_type_ids": encoding.type_ids,
                }
                if any(end > start for start, end in encoding.offsets):
                    inputs = {name: np.array([known[name]], np.int64) for name in self._inputs}
                    yield Window(at, encoding, self._session.run(None, inputs)[0][0])


def _find(folder: Path, model_file: str, name: str) -> Path:
    for place in ((folder / model_file).parent, folder):
        if (place / name).is_file():
            return place / name
    raise ValueError(f"the classifier in {folder} has no {name}")


def _download(name: str, model_file: str) -> Path:
    from huggingface_hub import snapshot_download

    wanted = [f"{model_file}*", "*config.json", "*tokenizer.json"]
    try:
        return Path(snapshot_download(name, allow_patterns=wanted))
    except OSError as error:
        raise ValueError(f"the classifier {name} could not be downloaded: {error}") from error
