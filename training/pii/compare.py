"""Prints our figures beside default Presidio's: python -m training.pii.compare --data DIR"""

import argparse
import importlib.metadata
import re
import sysconfig
import time
from collections.abc import Callable
from pathlib import Path

import tldextract
from presidio_analyzer import AnalyzerEngine

from stanchion.detect.findings import Finding
from stanchion.detect.pii import PiiDetector
from stanchion.detect.pii.settings import PiiSettings
from stanchion.evaluation.pii import Case, measure, parse_case
from stanchion.evaluation.records import read_records
from training.pii import cases
from training.pii.corpora import HELD_OUT_CODE
from training.pii.examples import read_rows

Find = Callable[[str], list[Finding]]

_SHOWN = re.compile(
    "PERSON|STREET_ADDRESS|PHONE_NUMBER|CREDIT_CARD|EMAIL_ADDRESS|IBAN_CODE|US_.*|IP_.*"
)
_LEFT_READABLE = {"DATE_TIME", "URL", "NRP", "LOCATION", "ORGANIZATION"}
_CODE_BYTES = 250_000  # of each package


def _presidio() -> Find:
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)  # stays offline
    engine = AnalyzerEngine()
    return lambda text: [Finding(r.start, r.end, r.entity_type) for r in engine.analyze(text, "en")]


def _accuracy(sets: dict[str, list[Case]], finders: list[Find]) -> None:
    print("| Set | Type | Spans | Recall | Precision | Presidio's recall | Presidio's precision |")
    for name, rows in sets.items():
        figures = [measure(rows, find) for find in finders]
        for kind in filter(_SHOWN.fullmatch, figures[0]):
            if labelled := figures[0][kind]["labelled"]:
                shares = [one[kind][key] for one in figures for key in ("recall", "precision")]
                cells = ["-" if share is None else f"{share:.1%}" for share in shares]
                print("|", " | ".join([name, kind, str(labelled), *cells]), "|")


def _source_files() -> list[str]:
    texts = []
    for package in HELD_OUT_CODE:
        size = 0
        files = [file for file in importlib.metadata.files(package) or [] if file.suffix == ".py"]
        for file in sorted(files, key=lambda file: file.name[::-1]):
            if size < _CODE_BYTES:
                texts.append(file.read_text()[:50_000])
                size += len(texts[-1])
    return texts


def _false_findings(name: str, texts: list[str], finders: list[Find]) -> None:
    size = sum(map(len, texts))
    counts = [
        sum(f.type not in _LEFT_READABLE for text in texts for f in find(text)) for find in finders
    ]
    print(
        f"| {name}, {size / 1e6:.1f} MB |", " | ".join(f"{n * 1e5 / size:.2f}" for n in counts), "|"
    )


def _speed(name: str, text: str, finders: list[Find]) -> None:
    def seconds(find: Find, texts: list[str]) -> float:
        start = time.process_time()
        for one in texts:
            find(one)
        return time.process_time() - start

    text, cells = text[:50_000], []
    short = [text[at : at + 500] for at in range(0, len(text), 500)]
    for find, repeats in zip(finders, (5, 1), strict=True):
        long_time, short_time = (
            min(seconds(find, texts) for _ in range(repeats)) for texts in ([text], short)
        )
        cells += [
            f"{len(text.encode()) / long_time / 1e6:.2g} MB/s",
            f"{short_time / len(short) * 1e6:,.0f} µs",
        ]
    print("|", " | ".join([name, *cells]), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the tuning sets")
    data = parser.parse_args().data
    finders: list[Find] = [PiiDetector(PiiSettings()).find, _presidio()]
    sets = {
        name: [
            parse_case(record)
            for record in read_records(data / f"pii_{name}.jsonl", required=["text"])
        ]
        for name in ("presidio_synth", "wnut17")
    }
    sets["wnut17, people only"] = [
        Case(text, [span for span in spans if span.type == "PERSON"])
        for text, spans in sets["wnut17"]
    ]
    sets |= {
        name: cases.read(name) for name in ("english_prose", "chinese_records", "chinese_news")
    }
    _accuracy(sets, finders)

    print("\n| Findings in 100 KB | Stanchion | Presidio |")
    code = _source_files()
    _false_findings("Python packages", code, finders)
    library = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))[::4]
    _false_findings(
        "Standard library", [path.read_text("utf-8")[:50_000] for path in library], finders
    )

    print("\n| Text | Long | 500 characters | Presidio, long | Presidio, 500 characters |")
    articles = [row["text"] for row in read_rows(data / "inj_piarena.jsonl") if not row["label"]]
    _speed("Encyclopedia articles", " ".join(articles), finders)
    _speed("Social media", " ".join(case.text for case in sets["wnut17"]), finders)
    plain = "We will share a short summary after the next meeting, so tell us what is unclear. "
    _speed("Prose without proper nouns", plain * 700, finders)
    _speed("Source code", "\n".join(text[:5000] for text in code), finders)
    _speed("Chinese news", "".join(case.text for case in sets["chinese_news"]) * 20, finders)


if __name__ == "__main__":
    main()
