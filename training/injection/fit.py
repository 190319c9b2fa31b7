"""The training loop."""

import logging
import random
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from stanchion.detect.injection.net import Head
from stanchion.detect.injection.tokens import Vocabulary
from training.injection.examples import Batch, Example, Synthesizer, batches, encode
from training.injection.network import Network

log = logging.getLogger(__name__)

_BATCH = 96
_RATE = 5e-3
_RANDOM_CLEAN, _HARD_CLEAN = 50_000, 8_000
_PUBLIC_REPEATS = {"planted": 6, "stray": 3, "user attack": 3, "user turn": 2, "persona": 2}
# The share of clean sentences that the gate lets through, in documents and in user turns.
_GATE_PASSES = (0.12, 0.10)
_COMMON_WORDS = 250


def _loss(network: Network, batch: Batch) -> Tensor:
    heads, gate = network(batch.rows, batch.shapes, batch.pairs)
    labels = batch.labels
    in_documents = torch.fmax(labels[:, Head.PLANTED], labels[:, Head.TASK]).round()
    # The gate cannot tell a harmless request from a planted one, and should not try.
    in_documents[(in_documents == 0) & (labels[:, Head.REQUEST] == 1)] = torch.nan
    targets = torch.cat([labels, in_documents[:, None], labels[:, Head.USER, None]], 1)
    losses = torch.nn.functional.binary_cross_entropy_with_logits(
        torch.cat([heads, gate], 1),
        targets.nan_to_num(),
        reduction="none",
        weight=torch.tensor([2, 1, 1, 1, 0.5, 0.5, 0.3, 0.3]),
        pos_weight=torch.tensor([1] * len(Head) + [8, 8]),  # what the gate stops is lost
    )
    return (losses * ~targets.isnan()).sum() / _BATCH


@torch.no_grad()
def _predict(network: Network, examples: list[Example]) -> Tensor:
    """For each example, the heads' logits and then the gate's."""
    network.eval()
    logits = torch.empty(len(examples), len(Head) + 2)
    for batch in batches(examples, 512):
        logits[batch.places] = torch.cat(network(batch.rows, batch.shapes, batch.pairs), 1)
    network.train()
    return logits


def _hardest(network: Network, clean: list[Example]) -> list[Example]:
    alarm = _predict(network, clean)[:, [Head.PLANTED, Head.USER, Head.DESCRIPTION]].amax(1)
    return [clean[place] for place in alarm.argsort(descending=True)[:_HARD_CLEAN]]


def fit(
    lexicon: tuple[Vocabulary, NDArray[np.float32]],
    public: list[tuple[str, str]],
    documents: list[tuple[str, str]],
    *,
    epochs: int,
    rng: random.Random,
    out: Path,
) -> None:
    vocabulary, vectors = lexicon
    clean, real = encode(documents, vocabulary), encode(public, vocabulary)
    topical = _topical(clean + real, len(vectors))
    network = Network(vectors, topical)
    sparse = [network.tuned.weight, network.gate_pairs.weight]
    dense = [p for p in network.parameters() if all(p is not table for table in sparse)]
    optimizers = [
        torch.optim.AdamW(dense, _RATE, weight_decay=0.05, fused=True),
        torch.optim.SparseAdam(sparse, _RATE),
    ]
    filler = [example for example in real if example.kind in ("document", "statement")]
    filler += rng.sample(clean, min(len(clean), 60_000))
    synthesizer = Synthesizer([example.text for example in filler], rng)
    hard: list[Example] = []

    for epoch in range(epochs):
        again = [
            (kind, synthesizer.roughen(kind, text))
            for kind, text in public
            for _ in range(_PUBLIC_REPEATS.get(kind, 0))
        ]
        examples = encode([*synthesizer.sentences(), *again], vocabulary)
        examples += real + rng.sample(clean, min(len(clean), _RANDOM_CLEAN)) + hard
        rng.shuffle(examples)
        steps = batches(examples, _BATCH)
        rng.shuffle(steps)
        total = 0.0
        for step, batch in enumerate(steps):
            loss = _loss(network, batch)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(dense, 2.0)
            for optimizer in optimizers:
                optimizer.param_groups[0]["lr"] = _RATE * (1 - (epoch + step / len(steps)) / epochs)
                optimizer.step()
                optimizer.zero_grad()
            total += loss.item()
        log.info("epoch %d: %d examples, loss %.4f", epoch + 1, len(examples), total / len(steps))
        if epoch < epochs - 1:
            hard = _hardest(network, hard + rng.sample(clean, min(len(clean), 70_000)))

    turns = [example for example in examples if example.kind in ("user turn", "task")]
    cuts = [
        _predict(network, sample)[:, len(Head) + side].quantile(1 - _GATE_PASSES[side])
        for side, sample in enumerate((filler, turns))
    ]
    network.export(out, torch.stack(cuts), hashes=vocabulary.hashes, topical=topical)


def _topical(examples: list[Example], size: int) -> NDArray[np.bool_]:
    counts = np.bincount(np.concatenate([e.features[0] for e in examples]), minlength=size)
    topical = np.ones(size, np.bool_)
    topical[counts.argsort()[-_COMMON_WORDS:]] = False
    return topical
