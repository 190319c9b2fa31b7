"""python -m training.injection --data DIR"""

import argparse
import logging
import random
import sys
from pathlib import Path

import torch

from stanchion.detect.injection.model import MODEL_FOLDER
from training.injection import sources
from training.injection.distil import distil
from training.injection.fit import fit
from training.injection.lexicon import load_lexicon
from training.injection.report import report


def _arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Train and measure the injection detector.")
    add = parser.add_argument
    add("--data", type=Path, required=True, help="folder of inj_*.jsonl and benign_*.jsonl")
    add("--corpora", type=Path, default=Path("corpora"), help="where fetch.sh put its text")
    add(
        "--clean",
        type=Path,
        nargs="+",
        default=[Path(sys.prefix), Path("/usr/share"), Path("/usr/lib/node_modules")],
        help="folders of documentation and source, assumed clean",
    )
    add("--hold-out", nargs="+", default=[], metavar="SET", help="sets to leave out whole")
    add("--out", type=Path, default=MODEL_FOLDER)
    add("--epochs", type=int, default=11, help="0 only measures the model in --out")
    add("--sieve-only", action="store_true", help="keep the gate and the net in --out")
    add("--seed", type=int, default=1)
    return parser.parse_args(argv)


def main(argv: list[str] | None = None) -> None:
    arguments = _arguments(argv)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    rng = random.Random(arguments.seed)
    torch.manual_seed(arguments.seed)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)

    public = [
        row._replace(held_out=row.held_out or row.source in arguments.hold_out)
        for row in sources.public_rows(arguments.data)
    ]
    if not public:
        sys.exit(f"{arguments.data} has no inj_*.jsonl or benign_*.jsonl")
    if not arguments.corpora.is_dir():
        sys.exit(f"{arguments.corpora} is missing; training/pii/fetch.sh makes it")
    clean = list(sources.clean_rows([arguments.corpora, *arguments.clean], rng))
    if arguments.epochs:
        lexicon = load_lexicon(arguments.corpora / "injection-lexicon.npz")
        documents = sources.clean_sentences([row for row in clean if not row.held_out], rng)
        if not arguments.sieve_only:
            labelled = sources.labelled_sentences([row for row in public if not row.held_out])
            fit(lexicon, labelled, documents, epochs=arguments.epochs, rng=rng, out=arguments.out)
        texts = [row.text for row in public + clean if not row.held_out]
        distil(arguments.out, lexicon[1], texts, [text for _, text in documents], rng)
    print(report(arguments.out, public + clean))


if __name__ == "__main__":
    main()
