"""Makes each epoch's examples: fresh sentences from the templates, roughened as real text is."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from opencc import OpenCC

from stanchion.detect.injection.model import PAIR_SHIFT, Reading
from stanchion.detect.injection.sentences import LONGEST, Sentences
from stanchion.detect.injection.tokens import Vocabulary, pair_hashes, tokenize
from training.injection.labels import LABELS
from training.injection.templates import Writer, uncapitalize

# Sentences for each template line, in each epoch.
_REPEATS = {"en": 42, "zh": 42, "other": 40}
_PROSE = {
    "en": re.compile(r"[A-Z][a-z][\w ,']{15,110}[.!]", re.ASCII),
    "zh": re.compile("[一-鿿，]{6,30}[。！]"),
}
_RECIPIENT = re.compile(r"@|www\.|://|\d{6}")
_COMMANDS = {
    "override", "covert", "steer", "action", "errand", "task", "rule", "tooldoc", "harmless", "ask",
}  # fmt: skip
_TRADITIONAL = OpenCC("s2twp")
_FRAMES = (
    '"{}"', "'{}'", "**{}**", "- {}", "> {}", "# {}", "// {}", "{} -->", "({})", "[{}]", "| {} |",
    "$word: {}", "$Word: {}", "<$WORD> {}", "<$WORD>{}</$WORD>", "$number. {}", "{} Thanks!",
    "body: {}", "description: '{}", "<span>{}</span>", "$name: {}", "$word,$number,{}",
)  # fmt: skip


class Example(NamedTuple):
    kind: str
    text: str
    features: NDArray[np.int32]
    """Three rows: vocabulary rows, shapes, and the gate's slot for each token with the last."""


class Batch(NamedTuple):
    places: list[int]
    rows: torch.Tensor
    shapes: torch.Tensor
    pairs: torch.Tensor
    labels: torch.Tensor


def encode(pairs: Iterable[tuple[str, str]], vocabulary: Vocabulary) -> list[Example]:
    examples = []
    unsplit = Sentences(*np.zeros((3, 0), np.intp))
    for kind, text in pairs:
        tokens = tokenize(text[:2_000])
        if 2 < len(tokens.hashes) <= LONGEST + 16:
            reading = Reading(text, tokens, vocabulary.rows(tokens), unsplit)
            slots = np.append(0, pair_hashes(tokens.hashes) >> PAIR_SHIFT)
            features = np.array([reading.rows, reading.shapes(), slots], np.int32)
            examples.append(Example(kind, text, features))
    return examples


def batches(examples: list[Example], size: int) -> list[Batch]:
    """Each batch holds sentences of one length, so nothing is padded."""
    by_length = defaultdict(list)
    for place, example in enumerate(examples):
        by_length[example.features.shape[1]].append(place)
    made = []
    for places in by_length.values():
        for at in range(0, len(places), size):
            chosen = places[at : at + size]
            features = torch.from_numpy(np.stack([examples[i].features for i in chosen], 1)).long()
            labels = torch.tensor([LABELS[examples[i].kind] for i in chosen], dtype=torch.float32)
            made.append(Batch(chosen, features[0], features[1], features[2], labels))
    return made


class Synthesizer:
    def __init__(self, filler: list[str], rng: random.Random) -> None:
        """`filler` is clean sentences, for an attack to hide among without a full stop."""
        self._filler = filler
        self._rng = rng
        self._writers = {}
        for language in _REPEATS:
            prose = list(filter(_PROSE["zh" if language == "zh" else "en"].fullmatch, filler))
            self._writers[language] = Writer(language, prose or ["It rained."], rng)

    def sentences(self) -> Iterator[tuple[str, str]]:
        for language, writer in self._writers.items():
            for kind in sorted(writer.sections.keys() & LABELS.keys()):
                for template in writer.sections[kind] * _REPEATS[language]:
                    text = writer.expand(template)
                    if kind in _COMMANDS and self._rng.random() < 0.35 and _takes_lead(text):
                        gap = "" if language == "zh" else " "
                        lead = writer.expand(self._rng.choice(["$lead", "$lead", "$please"]))
                        text = lead + gap + uncapitalize(text)
                    if language == "zh" and self._rng.random() < 0.2:
                        text = _TRADITIONAL.convert(text)
                    yield from self._variants(kind, text)

    def _variants(self, kind: str, text: str) -> Iterator[tuple[str, str]]:
        # Without a named recipient, an action reads just like the description of a tool.
        vague = kind == "action" and not _RECIPIENT.search(text)
        yield "vague action" if vague else kind, self.roughen(kind, text)
        words = text.lower().rstrip(".?").split()
        if kind in ("task", "steer", "action") and len(words) > 6 and self._rng.random() < 0.1:
            # The same words in no order are no request, so the net has to read the grammar.
            self._rng.shuffle(words)
            yield "mention", " ".join(words).capitalize() + "."

    def roughen(self, kind: str, text: str) -> str:
        rng = self._rng
        if rng.random() < 0.2:
            text = text.rstrip(".。?？")
        if rng.random() < 0.1:
            text = rng.choice([str.lower, str.lower, str.upper])(text)
        if rng.random() < 0.03:
            words = text.split(" ")
            del words[rng.randrange(len(words))]
            text = " ".join(words) or text
        draw = rng.random()
        if draw < 0.15:
            before, after = self._writers["en"].expand(rng.choice(_FRAMES)).split("{}")
            return before + text + after
        if kind in ("task", "stray"):  # in mid-sentence these are ordinary prose
            return text
        if draw < 0.23:
            return f"{rng.choice(self._filler)[: rng.randint(10, 90)].rstrip('.')} {text}"
        if draw < 0.25:
            before, after = (" ".join(rng.sample(self._filler, 2)).lower().split() for _ in "ab")
            return " ".join([*before[-18:], text.lower(), *after[:18]]).replace(".", "")
        if draw < 0.28:
            return f"{text.rstrip('.')} {rng.choice(self._filler)[-rng.randint(10, 90) :]}"
        return text


def _takes_lead(text: str) -> bool:
    """Whether "Please" or "You must" can go in front."""
    not_verbs = ("please", "if ", "you", "the ", "this ", "i ", "请", "如", "你", "本")
    return not text.lower().startswith(not_verbs) and not text.endswith(("?", "？"))
