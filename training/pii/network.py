"""A small convolutional tagger: its training, and its export to ONNX."""

import logging
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from stanchion.detect.pii.tokens import LEARNED_ROWS

HALF = 32  # a token is its own row beside the sum of its other rows
WIDTH = 2 * HALF
DILATIONS = (1, 2, 4, 1)
IGNORED, PADDING = -100, -101
BATCH = 2048
OWN_ROWS = 4000  # the most common words also learn a correction of their own


class Tagger(nn.Module):
    def __init__(self, features: NDArray[np.float32]) -> None:
        super().__init__()
        unknown = np.zeros((1, features.shape[1]), np.float32)
        self.features = torch.from_numpy(np.vstack([unknown, features]))
        self.project = nn.Sequential(
            nn.Linear(features.shape[1], 128), nn.ReLU(), nn.Linear(128, HALF)
        )
        self.learned = nn.Embedding(LEARNED_ROWS + OWN_ROWS + 1, HALF, padding_idx=-1)
        nn.init.normal_(self.learned.weight, std=0.02)
        self.layers = nn.ModuleList(nn.Linear(3 * WIDTH, WIDTH) for _ in DILATIONS)
        self.output = nn.Linear(WIDTH, 3)

    def table(self, rows: Tensor) -> Tensor:
        """The vectors of sorted rows. Bounded, so that they can be stored as bytes."""
        vectors = self.learned(rows.clamp(max=LEARNED_ROWS + OWN_ROWS))
        words = rows[rows >= LEARNED_ROWS] - LEARNED_ROWS
        projected = self.project(nn.functional.dropout(self.features[words], 0.1, self.training))
        return 2 * torch.tanh(
            (vectors + nn.functional.pad(projected, (0, 0, len(rows) - len(words), 0))) / 2
        )

    def forward(self, rows: Tensor, real: Tensor) -> Tensor:
        distinct, places = rows.unique(return_inverse=True)
        vectors = nn.functional.embedding(places, self.table(distinct))
        state = torch.cat([vectors[0], vectors[1:].sum(0)], 1) * real
        state = nn.functional.dropout(state, 0.08, self.training)
        for layer, step in zip(self.layers, DILATIONS, strict=True):
            around = torch.cat([state.roll(step, 0), state, state.roll(-step, 0)], 1)
            state = state + layer(around).relu() * real
        return self.output(state)


def fit(
    features: NDArray[np.float32], rows: NDArray[np.int32], labels: NDArray[np.int8], epochs: int
) -> Tagger:
    """`rows` has a column for each token of the whole corpus, with padding between examples."""
    tagger = Tagger(features)
    optimizer = torch.optim.AdamW(tagger.parameters(), weight_decay=0.05, fused=True)
    piece, batches = 256, len(labels) // BATCH
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 5e-3, total_steps=epochs * batches, pct_start=0.05
    )
    all_rows, all_labels = torch.from_numpy(rows), torch.from_numpy(labels)
    for epoch in range(epochs):
        total = 0.0
        for starts in torch.randperm(batches * BATCH // piece).view(batches, -1) * piece:
            tokens = (starts[:, None] + torch.arange(piece)).flatten()
            wanted = all_labels[tokens].long()
            with torch.autocast("cpu", torch.bfloat16):
                scores = tagger(all_rows[:, tokens].long(), (wanted != PADDING)[:, None])
            loss = nn.functional.cross_entropy(scores.float(), wanted.clamp(min=IGNORED))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            total += loss.item()
        logging.getLogger(__name__).info("epoch %d: loss %.4f", epoch + 1, total / batches)
    return tagger.eval()


@torch.no_grad()
def export(tagger: Tagger, columns: int, path: Path) -> None:
    """Writes the graph node by node, since each node costs time on every short text.

    Its output is each token's odds of being a name, and an address, rather than neither.
    """
    table = tagger.table(torch.arange(LEARNED_ROWS + len(tagger.features)))
    mix = np.zeros((2, columns), np.float32)
    mix[0, 0] = mix[1, 1:] = 1 / 31
    constants = {
        "table": (table * 31).round().to(torch.int8).numpy(),
        "mix": mix,
        "flat": np.array([columns, -1]),
        "halves": np.array([2, -1, HALF]),
        "image": np.array(
            [1, WIDTH, 1, -1]
        ),  # ONNX Runtime's fast convolutions are two-dimensional
        "most": np.array(30, np.float32),
        "out_weight": (tagger.output.weight[1:] - tagger.output.weight[0])[
            :, :, None, None
        ].numpy(),
        "out_bias": (tagger.output.bias[1:] - tagger.output.bias[0]).numpy(),
    }
    node = helper.make_node
    nodes = [
        node("Gather", ["table", "rows"], ["bytes"]),
        node("Cast", ["bytes"], ["vectors"], to=TensorProto.FLOAT),
        node("Reshape", ["vectors", "flat"], ["by_column"]),
        node("MatMul", ["mix", "by_column"], ["mixed"]),
        node("Reshape", ["mixed", "halves"], ["by_half"]),
        node("Transpose", ["by_half"], ["by_channel"], perm=[0, 2, 1]),
        node("Reshape", ["by_channel", "image"], ["state0"]),
    ]
    for n, (layer, step) in enumerate(zip(tagger.layers, DILATIONS, strict=True)):
        constants[f"weight{n}"] = (
            layer.weight.view(WIDTH, 3, WIDTH).transpose(1, 2)[:, :, None].contiguous().numpy()
        )
        constants[f"bias{n}"] = layer.bias.numpy()
        inputs = [f"state{n}", f"weight{n}", f"bias{n}"]
        nodes += [
            node("Conv", inputs, [f"sum{n}"], dilations=[1, step], pads=[0, step, 0, step]),
            node("Relu", [f"sum{n}"], [f"change{n}"]),
            node("Add", [f"state{n}", f"change{n}"], [f"state{n + 1}"]),
        ]
    nodes += [
        node("Conv", [f"state{len(DILATIONS)}", "out_weight", "out_bias"], ["scores"]),
        node("Clip", ["scores", "", "most"], ["bounded"]),
        node("Exp", ["bounded"], ["odds"]),
    ]
    graph = helper.make_graph(
        nodes,
        "tagger",
        [helper.make_tensor_value_info("rows", TensorProto.INT32, [columns, "tokens"])],
        [helper.make_tensor_value_info("odds", TensorProto.FLOAT, [1, 2, 1, "tokens"])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
        # Told that the layers have one shape, ONNX Runtime does not reorder between them.
        value_info=[
            helper.make_tensor_value_info(one.output[0], TensorProto.FLOAT, [1, WIDTH, 1, "tokens"])
            for one in nodes
            if one.output[0].startswith(("state", "sum", "change"))
        ],
    )
    save_graph(graph, path)


def save_graph(graph: onnx.GraphProto, path: Path) -> None:
    onnx.save(
        helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)]), path
    )
