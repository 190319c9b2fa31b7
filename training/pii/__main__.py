"""Rebuilds the name and address taggers: python -m training.pii --data DIR"""

import argparse
import logging
import random
from collections.abc import Callable, Iterable
from pathlib import Path

import torch

from stanchion.detect.pii.tagger import MODELS
from training.pii import chinese, corpora, english, examples, teacher
from training.pii.build import build, build_screen
from training.pii.chinese_values import Dictionary
from training.pii.examples import Example

SEED = 0
ROUNDS = 12  # each round generates fresh examples
EPOCHS = 2


def _labelled(
    path: Path, label: Callable[[list[str]], Iterable[Example]], texts: list[str]
) -> list[Example]:
    if not path.exists():
        logging.getLogger(__name__).info("labelling %d passages for %s", len(texts), path.name)
        examples.save(path, label(texts))
    return examples.load(path)


def _english(data: Path, texts: Path, cache: Path, out: Path) -> None:
    taught = [
        example
        for source, passages in sorted(corpora.english(data, texts).items())
        for example in _labelled(cache / f"{source}.jsonl", teacher.label_english, passages)
    ]
    probed = _labelled(cache / "probes.jsonl", teacher.label_english, english.probes())
    clean = corpora.source_code(12_000) + corpora.schemas(data) + corpora.other_languages(texts)
    made = list(english.examples(random.Random(SEED), taught, probed, clean, ROUNDS))
    build(made, english.vocabulary(), out / "english", EPOCHS, han=False)
    technical = [Example(text, []) for text in corpora.technical(texts)]
    build_screen(made + 3 * technical, out / "english")


def _chinese(texts: Path, cache: Path, out: Path) -> None:
    taught = _labelled(cache / "chinese.jsonl", teacher.label_chinese, corpora.chinese(texts))
    dictionary = Dictionary()
    made = chinese.examples(random.Random(SEED), dictionary, taught, ROUNDS)
    build(made, chinese.vocabulary(dictionary), out / "chinese", EPOCHS, han=True)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m training.pii", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the tuning sets")
    parser.add_argument(
        "--corpora", type=Path, default=Path("corpora"), help="where fetch.sh put its text"
    )
    parser.add_argument("--out", type=Path, default=MODELS)
    parser.add_argument("--only", choices=["english", "chinese"])
    options = parser.parse_args(argv)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    cache = options.corpora / "teacher-labels"
    cache.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    if options.only != "chinese":
        torch.manual_seed(SEED)
        _english(options.data, options.corpora, cache, options.out)
    if options.only != "english":
        torch.manual_seed(SEED)
        _chinese(options.corpora, cache, options.out)


if __name__ == "__main__":
    main()
