"""The sieve as it is trained, and its export to what the gateway loads."""

from pathlib import Path

import onnx
import torch
from onnx import TensorProto, helper
from torch import Tensor, nn

from stanchion.detect.injection.model import SHAPES
from stanchion.detect.injection.net import SIEVE_FILE, Head
from stanchion.detect.injection.sentences import LONGEST
from training.injection.network import as_onnx

HEADS = Head.TASK + 1
"""It answers only the questions that decide about a tool result."""
_WORD_SIZE, _SHAPE_SIZE, _WIDTH, _MIXED = 56, 8, 64, 64
_TAPS = 3
_MIDDLE = 128  # the byte that stands for zero in the tables
_GAIN = 3.0  # so that the logits reach the net's range early in training


class Sieve(nn.Module):
    """Two convolutions that only look back, so that padding cannot change an answer."""

    def __init__(self, words: Tensor) -> None:
        """`words` is the net's own table of word vectors."""
        super().__init__()
        self._words = words / words.std(0)
        size = words.shape[1]
        self.bent = nn.Sequential(nn.Linear(size, 96), nn.ReLU(), nn.Linear(96, _WORD_SIZE))
        self.straight = nn.Linear(size, _WORD_SIZE)
        self.shapes = nn.Embedding(SHAPES, _SHAPE_SIZE)
        nn.init.normal_(self.shapes.weight, std=0.3)
        self.near = nn.Linear(_TAPS * (_WORD_SIZE + _SHAPE_SIZE), _WIDTH)
        self.far = nn.Linear(_TAPS * _WIDTH, _WIDTH)
        self.mix = nn.Linear(_WIDTH, _MIXED)
        self.heads = nn.Linear(_MIXED, HEADS)

    def _shortened(self, rows: Tensor) -> Tensor:
        words = self._words[rows]
        short: Tensor = self.bent(words) + self.straight(words)
        return short

    def _convolved(self, rows: Tensor, shapes: Tensor) -> tuple[Tensor, Tensor]:
        distinct, places = rows.unique(return_inverse=True)
        words = nn.functional.embedding(places, self._shortened(distinct))
        triples = self.near(_windows(torch.cat([words, self.shapes(shapes)], 2), 1)).relu()
        return triples, self.far(_windows(triples, 2))

    def forward(self, rows: Tensor, shapes: Tensor) -> Tensor:
        _, phrases = self._convolved(rows, shapes)
        logits: Tensor = self.heads(self.mix(phrases.max(1).values.relu()).relu())
        return logits * _GAIN

    @torch.no_grad()
    def export(self, folder: Path, samples: list[Tensor]) -> None:
        """The convolutions run in 8 bits, over the range that they reach on these batches."""
        peaks = [torch.stack(self._convolved(*batch)).amax((1, 2)) for batch in samples]
        near_scales, far_scales = torch.stack(peaks).amax(0).clamp(min=1) / 255
        words, word_scales = _as_bytes(self._shortened(torch.arange(len(self._words))))
        shapes, shape_scales = _as_bytes(self.shapes.weight)
        constants = {
            "word_table": words,
            "shape_table": shapes,
            **_kernel("near", self.near, torch.cat([word_scales, shape_scales]), near_scales),
            **_kernel("far", self.far, near_scales, far_scales),
            "mix": self.mix.weight * far_scales,
            "mix_bias": self.mix.bias,
            "heads": self.heads.weight * _GAIN,
            "heads_bias": self.heads.bias * _GAIN,
            # For each length of sentence, a column of ones at its tokens and zeros after them.
            "mask_table": torch.ones(LONGEST, LONGEST + 1).triu(1)[..., None],
            "first": torch.tensor([0]),
            "one": torch.tensor(1.0),
            "middle": torch.tensor(_MIDDLE, dtype=torch.uint8),
            "zero": torch.tensor(0, dtype=torch.uint8),
            "signed_zero": torch.tensor(0, dtype=torch.int8),
        }
        node = helper.make_node

        def convolution(name: str, x: str, zero: str, y: str, gap: int) -> onnx.NodeProto:
            """With zero as the lowest output, it is its own ReLU."""
            weights = [name, f"{name}_scales", "signed_zero"]
            inputs = [x, "one", zero, *weights, "one", "zero", f"{name}_bias"]
            return node("QLinearConv", inputs, [y], pads=[2 * gap, 0, 0, 0], dilations=[gap, 1])

        # The batch is one image, with a column for each sentence. The runtime drops the transposes.
        nodes = [
            node("Gather", ["word_table", "rows"], ["words"]),
            node("Gather", ["shape_table", "shapes"], ["forms"]),
            node("Concat", ["words", "forms"], ["tokens"], axis=2),
            node("Unsqueeze", ["tokens", "first"], ["image"]),
            node("Transpose", ["image"], ["x"], perm=[0, 3, 1, 2]),
            convolution("near", "x", "middle", "triples", 1),
            convolution("far", "triples", "zero", "y", 2),
            node("Transpose", ["y"], ["bytes"], perm=[0, 2, 3, 1]),
            node("Cast", ["bytes"], ["phrases"], to=TensorProto.FLOAT),
            node("Shape", ["rows"], ["longest"], end=1),
            node("Slice", ["mask_table", "first", "longest"], ["short_table"]),
            node("Gather", ["short_table", "lengths"], ["masks"], axis=1),
            node("Mul", ["phrases", "masks"], ["inside"]),
            node("ReduceMax", ["inside"], ["pooled"], axes=[0, 1], keepdims=0),
            node("Gemm", ["pooled", "mix", "mix_bias"], ["mixed"], transB=1),
            node("Relu", ["mixed"], ["features"]),
            node("Gemm", ["features", "heads", "heads_bias"], ["logits"], transB=1),
        ]
        onnx.save(as_onnx(nodes, constants, HEADS), folder / SIEVE_FILE)


def _as_bytes(table: Tensor) -> tuple[Tensor, Tensor]:
    """The table in 8 bits, and each column's scale."""
    scales = table.abs().amax(0) / 127
    return ((table / scales).round() + _MIDDLE).to(torch.uint8), scales


def _kernel(
    name: str, layer: nn.Linear, scales_in: Tensor, scales_out: Tensor
) -> dict[str, Tensor]:
    """The weights have 7 bits, because with 8 the sums overflow on a processor without VNNI."""
    weights = (layer.weight.view(_WIDTH, _TAPS, -1) * scales_in).transpose(1, 2)
    scales = weights.abs().amax((1, 2)) / 63
    return {
        name: (weights / scales[:, None, None]).round().to(torch.int8)[..., None],
        f"{name}_scales": scales / scales_out,
        f"{name}_bias": (layer.bias / scales).round().to(torch.int32),
    }


def _windows(tokens: Tensor, step: int) -> Tensor:
    """Each token after two earlier ones. On a CPU this trains faster than `Conv1d`."""
    padded = nn.functional.pad(tokens, (0, 0, 2 * step, 0))
    return torch.cat([padded[:, : -2 * step], padded[:, step:-step], tokens], 2)
