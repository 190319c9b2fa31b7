"""The gate and the net as they are trained, and their export to what the gateway loads."""

from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from stanchion.detect.injection.model import FORMAT, PAIR_SHIFT, SHAPES
from stanchion.detect.injection.net import NET_FILE, Head

_HIDDEN = 96
_TUNED_SIZE = 16
_SHAPE_SIZE = 8
_SYNONYMS = 8


def synonyms_of(vectors: Tensor, topical: Tensor) -> Tensor:
    """Each word's nearest neighbours. A common word, or one with none close by, keeps itself."""
    unit = nn.functional.normalize(vectors, dim=1)
    nearest = [(part @ unit.T).topk(_SYNONYMS) for part in unit.split(1_000)]
    close = torch.cat([found.values for found in nearest]) > 0.65
    rows = torch.cat([found.indices for found in nearest])
    return torch.where(close & topical[:, None], rows, torch.arange(len(unit))[:, None])


class Network(nn.Module):
    """A bidirectional LSTM over frozen word vectors, and the linear gate in front of it.

    Both see a word through its pretrained vector, so they treat an unseen synonym alike.
    """

    def __init__(self, vectors: NDArray[np.float32], topical: NDArray[np.bool_]) -> None:
        super().__init__()
        self.vectors = torch.from_numpy(vectors)
        self._synonyms = synonyms_of(self.vectors, torch.from_numpy(topical))
        count, size = vectors.shape
        self.tuned = nn.Embedding(count, _TUNED_SIZE, sparse=True)
        self.shapes = nn.Embedding(SHAPES, _SHAPE_SIZE)
        width = size + _TUNED_SIZE + _SHAPE_SIZE
        self.lstm = nn.LSTM(width, _HIDDEN, batch_first=True, bidirectional=True)
        self.mix = nn.Linear(2 * _HIDDEN, _HIDDEN)
        self.heads = nn.Linear(_HIDDEN, len(Head))
        # For each word: its weight anywhere and as the opener, for documents and for user turns.
        self.gate_words = nn.Sequential(
            nn.Linear(size + _TUNED_SIZE, 64), nn.ReLU(), nn.Linear(64, 4)
        )
        self.gate_pairs = nn.Embedding(1 << (32 - PAIR_SHIFT), 2, sparse=True)
        for table in (self.tuned, self.gate_pairs):
            nn.init.zeros_(table.weight)

    def forward(self, rows: Tensor, shapes: Tensor, pairs: Tensor) -> tuple[Tensor, Tensor]:
        """The heads' logits and the gate's."""
        if self.training:
            synonyms = self._synonyms[rows, torch.randint_like(rows, _SYNONYMS)]
            rows = torch.where(torch.rand(rows.shape) < 0.12, synonyms, rows)
        vectors, tuned = self.vectors[rows], self.tuned(rows)
        pair_weights = self.gate_pairs(pairs[:, 1:])
        if self.training:
            # Blur, and hide whole words, so that no single word of a template decides.
            known = torch.rand(*rows.shape, 1) > 0.04
            vectors = (vectors + 1.2 * (torch.rand_like(vectors) - 0.5)) * known
            tuned = tuned * known * (torch.rand(*rows.shape, 1) > 0.4)
            pair_weights = pair_weights * (torch.rand(len(rows), 1, 1) > 0.5)
        words = torch.cat([vectors, tuned], 2)
        states, _ = self.lstm(torch.cat([words, self.shapes(shapes)], 2))
        pooled = nn.functional.dropout(states.amax(1).relu(), 0.1, self.training)
        weights = self.gate_words(words)
        total = (weights[..., :2].sum(1) + pair_weights.sum(1)) / rows.shape[1] ** 0.5
        return self.heads(self.mix(pooled).relu()), total + weights[:, 0, 2:]

    @torch.no_grad()
    def export(self, folder: Path, gate_cuts: Tensor, **tables: NDArray[np.generic]) -> None:
        """`gate_cuts` are the gate's logits from which a sentence goes on to the net."""
        words = torch.cat([self.vectors, self.tuned.weight], 1)
        weights = self.gate_words(words).T
        folder.mkdir(parents=True, exist_ok=True)
        np.savez_compressed(
            folder / "tables.npz",
            allow_pickle=False,
            format=FORMAT,
            words=weights[:2].half().numpy(),
            openers=(weights[2:] - gate_cuts[:, None]).half().numpy(),
            pairs=self.gate_pairs.weight.T.half().contiguous().numpy(),
            **tables,
        )
        onnx.save(self._as_onnx(words), folder / NET_FILE)

    def _as_onnx(self, words: Tensor) -> onnx.ModelProto:
        def lstm(name: str) -> Tensor:
            both = torch.stack([getattr(self.lstm, f"{name}_l0{way}") for way in ("", "_reverse")])
            entry, forget, cell, output = both.chunk(4, 1)
            return torch.cat([entry, output, forget, cell], 1)  # the order that ONNX uses

        # The word table is stored in 8 bits, with each column's scale moved into the LSTM.
        scales = words.abs().amax(0) / 127
        constants = {
            "word_table": (words / scales).round().to(torch.int8),
            "shape_table": self.shapes.weight,
            "w": lstm("weight_ih") * torch.cat([scales, torch.ones(_SHAPE_SIZE)]),
            "r": lstm("weight_hh"),
            "b": torch.cat([lstm("bias_ih"), lstm("bias_hh")], 1),
            "mix": self.mix.weight,
            "mix_bias": self.mix.bias,
            "heads": self.heads.weight,
            "heads_bias": self.heads.bias,
        }
        node = helper.make_node
        nodes = [
            node("Gather", ["word_table", "rows"], ["bytes"]),
            node("Cast", ["bytes"], ["words"], to=TensorProto.FLOAT),
            node("Gather", ["shape_table", "shapes"], ["forms"]),
            node("Concat", ["words", "forms"], ["x"], axis=2),
            node(
                "LSTM",
                ["x", "w", "r", "b", "lengths"],
                ["states"],
                direction="bidirectional",
                hidden_size=_HIDDEN,
            ),
            # States past a sentence's end are zero, which the ReLU makes harmless.
            node("ReduceMax", ["states"], ["peaks"], axes=[0], keepdims=0),
            node("Transpose", ["peaks"], ["by_sentence"], perm=[1, 0, 2]),
            node("Flatten", ["by_sentence"], ["flat"]),
            node("Relu", ["flat"], ["pooled"]),
            node("Gemm", ["pooled", "mix", "mix_bias"], ["mixed"], transB=1),
            node("Relu", ["mixed"], ["features"]),
            node("Gemm", ["features", "heads", "heads_bias"], ["logits"], transB=1),
        ]
        return as_onnx(nodes, constants, len(Head))


def as_onnx(
    nodes: list[onnx.NodeProto], constants: dict[str, Tensor], heads: int
) -> onnx.ModelProto:
    """A graph with the inputs and the output that the gateway's `Net` expects."""
    value = helper.make_tensor_value_info
    graph = helper.make_graph(
        nodes,
        "injection",
        [
            value("rows", TensorProto.INT32, ["tokens", "sentences"]),
            value("shapes", TensorProto.INT32, ["tokens", "sentences"]),
            value("lengths", TensorProto.INT32, ["sentences"]),
        ],
        [value("logits", TensorProto.FLOAT, ["sentences", heads])],
        [numpy_helper.from_array(v.detach().numpy(), name) for name, v in constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
