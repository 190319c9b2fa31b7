"""Teaches the sieve to answer as the trained net does, on the sentences that the gate passes."""

import logging
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray

from stanchion.detect.injection.model import Floats, Model, read
from stanchion.detect.injection.net import NET_FILE, Net
from stanchion.detect.injection.sentences import LONGEST, is_json
from stanchion.detect.injection.tokens import LONGEST_TEXT
from stanchion.detect.injection.unveil import unescape
from training.injection.examples import Synthesizer
from training.injection.network import synonyms_of
from training.injection.sieve import HEADS, Sieve

log = logging.getLogger(__name__)

Features = NDArray[np.int32]
"""Vocabulary rows and shapes, along the first axis."""

_SENTENCES, _EPOCHS, _BATCH, _RATE = 3_500_000, 3, 128, 5e-3
_TEMPLATE_ROUNDS = 5
_NEAR_THE_GATE = -1.0
# Errors cost most around this logit, and more when they are too low: what the sieve stops is lost.
_CENTRE, _SOFTNESS, _COST_OF_A_MISS = 0.0, 1.75, 3.0


def _passing(model: Model, texts: Iterable[str]) -> list[Features]:
    """The distinct sentences that pass the gate, or nearly."""
    found = {}
    for text in texts:
        reading = read(unescape(text[: LONGEST_TEXT - 2]), model.vocabulary, json=is_json(text))
        features = np.array([reading.rows, reading.shapes()], np.int32)
        for at in (model.gate(reading, user=False) > _NEAR_THE_GATE).nonzero()[0]:
            sentence = features[:, reading.sentences.firsts[at] : reading.sentences.stops[at]]
            found[sentence.tobytes()] = sentence.copy()
    return list(found.values())


def _drawn(real: list[Features], made: list[Features], rng: random.Random) -> Iterator[Features]:
    """Batches of one length. A third of the sentences start as one and end as another."""
    by_length: dict[int, list[Features]] = defaultdict(list)
    for _ in range(_SENTENCES):
        sentence = rng.choice(real if rng.random() < 0.55 else made)
        if rng.random() < 0.35:
            other = rng.choice(real if rng.random() < 0.65 else made)
            start = sentence[:, : rng.randint(2, sentence.shape[1])]
            sentence = np.hstack([start, other[:, rng.randrange(other.shape[1]) :]])[:, :LONGEST]
        batch = by_length[sentence.shape[1]]
        batch.append(sentence)
        if len(batch) == _BATCH:
            yield np.stack(batch, 1)
            batch.clear()


def _lessons(
    folder: Path, vectors: Floats, texts: list[str], filler: list[str], rng: random.Random
) -> Iterator[tuple[Features, Floats]]:
    """Batches with the net's answers. Words are swapped, since attacks will use others."""
    model, net = Model(folder), Net(folder / NET_FILE)
    synthesizer = Synthesizer(filler, rng)
    lines = [text for _ in range(_TEMPLATE_ROUNDS) for _, text in synthesizer.sentences()]
    real = _passing(model, texts)
    made = _passing(model, ("\n\n".join(lines[at : at + 100]) for at in range(0, len(lines), 100)))
    synonyms = synonyms_of(torch.from_numpy(vectors), torch.from_numpy(model.topical)).numpy()
    any_words = np.hstack(real)[0]
    any_words = np.append(any_words, np.resize(np.arange(len(vectors)), len(any_words)))
    draw = np.random.default_rng(rng.getrandbits(32))
    for batch in _drawn(real, made, rng):
        rows, shapes = batch
        rates = draw.choice([0, 0.1, 0.3], (_BATCH, 1))
        alike = synonyms[rows, draw.integers(synonyms.shape[1], size=rows.shape)]
        np.copyto(rows, alike, where=draw.random(rows.shape) < rates)
        swapped = (draw.random(rows.shape) < rates) & model.topical[rows]
        np.copyto(rows, draw.choice(any_words, rows.shape), where=swapped)
        yield batch, net.run(rows.T, shapes.T, np.full(_BATCH, rows.shape[1]))[:, :HEADS]


def distil(
    folder: Path, vectors: Floats, texts: list[str], filler: list[str], rng: random.Random
) -> None:
    """Add a sieve to the model in `folder`. `texts` are documents, `filler` clean sentences."""
    lessons = list(_lessons(folder, vectors, texts, filler, rng))
    tables = {table.name: table for table in onnx.load(folder / NET_FILE).graph.initializer}
    sieve = Sieve(torch.tensor(onnx.numpy_helper.to_array(tables["word_table"])).float())
    optimizer = torch.optim.AdamW(sieve.parameters(), _RATE, fused=True)
    for epoch in range(_EPOCHS):
        rng.shuffle(lessons)
        total = 0.0
        for step, (batch, answers) in enumerate(lessons, epoch * len(lessons)):
            loss = torch.nn.functional.binary_cross_entropy_with_logits(
                (sieve(*torch.from_numpy(batch).long()) - _CENTRE) / _SOFTNESS,
                torch.from_numpy((answers - _CENTRE) / _SOFTNESS).sigmoid(),
                pos_weight=torch.tensor(_COST_OF_A_MISS),
            )
            torch.autograd.backward(loss)
            share = min((step + 1) / 200, 1 - step / (_EPOCHS * len(lessons)))
            optimizer.param_groups[0]["lr"] = _RATE * share
            optimizer.step()
            optimizer.zero_grad()
            total += loss.item()
        log.info("sieve, epoch %d: loss %.4f", epoch + 1, total / len(lessons))
    sieve.export(folder, [torch.from_numpy(batch).long() for batch, _ in lessons[:1_000]])
