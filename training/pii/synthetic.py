"""Fills templates, and lays values out as JSON, YAML, CSV and tables."""

import random
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from training.pii.examples import ADDRESS, PERSON, UNSURE, Example, Span

Slots = dict[str, Callable[[], str]]
_LABELS = dict.fromkeys(("person", "full", "first", "last", "foreign"), PERSON)
_LABELS |= {"address": ADDRESS, "street_name": ADDRESS, "unsure": UNSURE}


def templates(language: str) -> list[str]:
    """`[a|b]` is a choice and `{slot}` a value. Templates with more choices come more often."""
    lines = (
        (Path(__file__).parent / "templates" / f"{language}.txt").read_text("utf-8").splitlines()
    )
    return [line.replace(r"\n", "\n") for line in lines for _ in range(1 + line.count("|") // 12)]


def choose(template: str, rng: random.Random) -> str:
    return re.sub(r"\[([^\[\]]*)\]", lambda match: rng.choice(match[1].split("|")), template)


def fill(template: str, slots: Slots) -> Example:
    text, spans = "", []
    for place, part in enumerate(re.split(r"\{(\w+)\}", template)):
        value = slots[part]() if place % 2 else part
        if place % 2 and part in _LABELS:
            spans.append((len(text), len(text) + len(value), _LABELS[part]))
        text += value
    return Example(text, spans)


def join(examples: Iterable[Example], separator: str) -> Example:
    text = ""
    spans: list[Span] = []
    for example in examples:
        text += separator if text else ""
        spans += [(len(text) + start, len(text) + end, kind) for start, end, kind in example.spans]
        text += example.text
    return Example(text, spans)


def rewrite(example: Example, change: Callable[[str, str | None], str]) -> Example:
    """Changes the text of each span, and of each stretch between spans, keeping the labels."""
    parts, at = [], 0
    for start, end, kind in sorted(example.spans):
        value = change(example.text[start:end], kind)
        parts += [
            Example(change(example.text[at:start], None), []),
            Example(value, [(0, len(value), kind)]),
        ]
        at = end
    return join([*parts, Example(change(example.text[at:], None), [])], "")


def record(fields: dict[str, str], rng: random.Random) -> str:
    """A template of a few fields. `fields` maps a slot to its possible keys, split by commas."""
    slots = rng.choices(list(fields), k=rng.randint(2, 5))
    spell = rng.choice(
        (
            lambda key: key.replace(" ", "_"),
            lambda key: key.replace(" ", "_"),
            lambda key: re.sub(r" (\w)", lambda match: match[1].upper(), key),
            str.title,
            str.capitalize,
        )
    )
    keys = [spell(rng.choice(fields[slot].split(","))) for slot in slots]
    values = [f"{{{slot}}}" for slot in slots]
    if rng.random() < 0.25:
        edge, gap, quote = rng.choice(
            (
                ("", ",", ""),
                ("", ",", '"'),
                ("|", " | ", ""),
                ("", "\t", ""),
                ("", ";", ""),
                ("", ", ", "'"),
            )
        )
        rows = [keys] + [[quote + value + quote for value in values]] * rng.randint(1, 3)
        return "\n".join(f"{edge} {gap.join(row)} {edge}".strip() for row in rows)
    opening, pair, gap, closing = rng.choice(
        (
            ("{ ", '"K": "V"', ", ", "}"),
            ("[{", '"K":"V"', ",", "}]"),
            ("{\n  ", '"K": "V"', ",\n  ", "\n}"),
            ("{", "'K': 'V'", ", ", "}"),
            ("", "K: V", "\n", ""),
            ("- ", "K: V", "\n  ", ""),
            ("", "K: V", ", ", ""),
            ("", "- **K:** V", "\n", ""),
            ("", "| K | V |", "\n", ""),
            ("", "<K>V</K>", "\n", ""),
            ("create(", 'K="V"', ", ", ")"),
            ("", "K=V", " ", ""),
        )
    )
    pairs = (pair.replace("V", v).replace("K", k) for k, v in zip(keys, values, strict=True))
    return opening + gap.join(pairs) + closing
