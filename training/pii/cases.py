"""Reads the project's own test cases: one text a line, with findings marked as ⟦TYPE value⟧."""

import re
from pathlib import Path

from stanchion.detect.findings import Finding
from stanchion.evaluation.pii import Case

FOLDER = Path(__file__).parents[2] / "tests" / "detect" / "pii" / "cases"


def parse(marked: str) -> Case:
    parts = re.split(r"⟦(\w+) (.*?)⟧", marked, flags=re.DOTALL)
    text, spans = parts[0], []
    for kind, value, rest in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        spans.append(Finding(len(text), len(text) + len(value), kind))
        text += value + rest
    return Case(text, spans)


def read(name: str) -> list[Case]:
    lines = (FOLDER / f"{name}.txt").read_text("utf-8").splitlines()
    return [parse(line.replace(r"\n", "\n").replace(r"\r", "\r")) for line in lines]
