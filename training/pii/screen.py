"""The screen: a tiny network that learns from a finished tagger which triggers lead nowhere."""

from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from stanchion.detect.pii.tagger import SCREENED
from stanchion.detect.pretrained import open_session
from training.pii.network import HALF, PADDING, save_graph

_VECTOR, _HIDDEN = 8, 64
_BATCH, _EPOCHS = 1024, 3
_PIECE = 4000  # tokens that the tagger reads at once
_FOUND = 0.2  # the lowest chance that makes a finding by itself
_HOPELESS = 0.005  # a trigger is dropped if the screen gives it less


class _Screen(nn.Module):
    def __init__(self, table: Tensor, columns: int) -> None:
        super().__init__()
        self.table = table
        self.narrow = nn.Sequential(
            nn.Linear(HALF, 48), nn.ReLU(), nn.Linear(48, _VECTOR), nn.Tanh()
        )
        self.hidden = nn.Linear(len(SCREENED) * columns * _VECTOR, _HIDDEN)
        self.output = nn.Linear(_HIDDEN, 1)

    def forward(self, windows: Tensor) -> Tensor:
        distinct, places = windows.unique(return_inverse=True)
        vectors = nn.functional.embedding(places, self.narrow(self.table[distinct]))
        return self.output(self.hidden(vectors.flatten(1)).relu())[:, 0]


def _chances(tagger: Path, rows: NDArray[np.int32]) -> NDArray[np.float32]:
    session = open_session(tagger)
    pieces = np.array_split(rows, 1 + rows.shape[1] // _PIECE, axis=1)
    odds = np.concatenate([session.run(None, {"rows": p})[0].sum(1).ravel() for p in pieces])
    return odds / (1 + odds)


def _lessons(
    tagger: Path, rows: NDArray[np.int32], labels: NDArray[np.int8], triggers: NDArray[np.bool_]
) -> tuple[Tensor, Tensor]:
    """Each trigger's window, and whether it or a neighbour that depends on it is worth reading."""
    real = labels != PADDING
    example = np.cumsum(~real)[real]
    rows, triggers = rows[:, real], triggers[real]
    chances = np.maximum(_chances(tagger, rows), labels[real] > 0)
    at = triggers.nonzero()[0]
    first, last = example.searchsorted(example[at]), example.searchsorted(example[at], "right") - 1
    windows, beside = (
        (at[:, None] + offsets).clip(first[:, None], last[:, None])
        for offsets in (SCREENED, [-2, -1, 1, 2])
    )
    best = np.maximum(chances[at], (chances * ~triggers)[beside].max(1))
    return torch.from_numpy(rows.T[windows]), torch.from_numpy((best / _FOUND).clip(0, 1) ** 2)


def _fit(screen: _Screen, windows: Tensor, wanted: Tensor) -> None:
    batches = len(wanted) // _BATCH
    optimizer = torch.optim.Adam(screen.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, total_steps=_EPOCHS * batches)
    for _ in range(_EPOCHS):
        for batch in torch.randperm(batches * _BATCH).view(batches, -1):
            scores = screen(windows[batch])
            optimizer.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(scores, wanted[batch]).backward()
            optimizer.step()
            schedule.step()


@torch.no_grad()
def _export(screen: _Screen, columns: int, path: Path) -> None:
    """The graph's output is above zero for the triggers to keep."""
    constants = {
        "table": (screen.narrow(screen.table) * 127).round().to(torch.int8),
        "weight": screen.hidden.weight.T / 127,
        "bias": screen.hidden.bias,
        "out_weight": screen.output.weight.T,
        "out_bias": screen.output.bias - torch.tensor(_HOPELESS).logit(),
    }
    node = helper.make_node
    nodes = [
        node("Gather", ["table", "windows"], ["bytes"]),
        node("Cast", ["bytes"], ["vectors"], to=TensorProto.FLOAT),
        node("Flatten", ["vectors"], ["flat"]),
        node("Gemm", ["flat", "weight", "bias"], ["sums"]),
        node("Relu", ["sums"], ["hidden"]),
        node("Gemm", ["hidden", "out_weight", "out_bias"], ["scores"]),
    ]
    shape = ["triggers", len(SCREENED), columns]
    graph = helper.make_graph(
        nodes,
        "screen",
        [helper.make_tensor_value_info("windows", TensorProto.INT32, shape)],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, ["triggers", 1])],
        [numpy_helper.from_array(value.numpy(force=True), key) for key, value in constants.items()],
    )
    save_graph(graph, path)


def distil(
    tagger: Path,
    rows: NDArray[np.int32],
    labels: NDArray[np.int8],
    triggers: NDArray[np.bool_],
    target: Path,
) -> None:
    torch.manual_seed(0)
    table = next(one for one in onnx.load(tagger).graph.initializer if one.name == "table")
    screen = _Screen(torch.tensor(numpy_helper.to_array(table)) / 31, len(rows))
    _fit(screen, *_lessons(tagger, rows, labels, triggers))
    _export(screen, len(rows), target)
