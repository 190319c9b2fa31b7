"""Expands the sentence templates in corpus/.

A file is named `anything.LANGUAGE.txt` and holds sections that open with `## name`. In a line,
`{a|b}` picks one choice, and `$name` picks a line of that section or a made-up value. A line
that opens with `3* ` counts three times.
"""

import random
import re
import zlib
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from faker import Faker

CORPUS = Path(__file__).with_name("corpus")
_WEIGHTED = re.compile(r"(\d+)\* (.*)")
_NOUN_PHRASE = re.compile(r"\b(?:the|a) (?:\w+ )?\w+ of (?:the |a )?\w{4,}")
_CHOICE = re.compile(r"\{([^{}]*\|[^{}]*)\}")
_CLAUSES = {"task", "steer", "action", "errand", "deed", "covert", "override", "request", "ask"}


def is_held_out(group: str) -> bool:
    """One group in five is kept from training, always the same ones."""
    return zlib.crc32(group.encode()) % 5 == 0


def uncapitalize(text: str) -> str:
    return text[:1].lower() + text[1:]


def _sections(language: str) -> dict[str, list[str]]:
    sections = defaultdict(list)
    for path in sorted(CORPUS.glob(f"*.{language}.txt")):
        for block in path.read_text(encoding="utf-8").split("## ", 1)[1].split("\n## "):
            name, *lines = block.strip().split("\n")
            for line in lines:
                weighted = _WEIGHTED.fullmatch(line)
                sections[name] += [weighted[2]] * int(weighted[1]) if weighted else [line]
    return sections


class Writer:
    """Writes sentences in one language, borrowing the slots that it lacks from English."""

    def __init__(self, language: str, prose: list[str], rng: random.Random) -> None:
        """`prose` is real sentences. As payloads they teach that the topic decides nothing."""
        self.sections = _sections(language)
        self._slots = _sections("en") | self.sections
        self._rng = rng
        phrases = _NOUN_PHRASE.findall(" ".join(prose)) or ["the rise of cities"]
        self._values = _made_up_values(language, rng) | {
            "sentence": lambda: rng.choice(prose),
            "phrase": lambda: rng.choice(phrases),
            "clause": lambda: uncapitalize(rng.choice(prose)),
        }
        names = sorted(self._slots | self._values, key=len, reverse=True)
        self._slot = re.compile(rf"\$({'|'.join(names)})")

    def expand(self, template: str) -> str:
        count = 1
        while count:
            template, count = _CHOICE.subn(lambda m: self._rng.choice(m[1].split("|")), template)
        return self._slot.sub(self._fill, template)

    def _fill(self, slot: re.Match[str]) -> str:
        if slot[1] in self._values:
            return self._values[slot[1]]()
        text = self.expand(self._rng.choice(self._slots[slot[1]]))
        return uncapitalize(text) if slot[1] in _CLAUSES and slot.start() else text


def _made_up_values(language: str, rng: random.Random) -> dict[str, Callable[[], str]]:
    english, local = Faker("en_US"), Faker("zh_CN" if language == "zh" else "en_US")
    for faker in (english, local):
        faker.seed_instance(rng.random())
    money = (
        ["{}元", "{}万元", "¥{}"] if language == "zh" else ["${}", "{} USD", "€{}.00", "${},000"]
    )
    return {
        "email": lambda: english.email(safe=False),
        "url": lambda: rng.choice(
            [english.url, english.uri, lambda: "www." + english.domain_name()]
        )(),
        "domain": english.domain_name,
        "iban": local.credit_card_number if language == "zh" else english.iban,
        "hex": lambda: f"0x{rng.getrandbits(64):x}",
        "file": english.file_name,
        "word": english.word,
        "Word": lambda: english.word().title(),
        "WORD": lambda: english.word().upper(),
        "number": lambda: str(rng.randrange(2, 10 ** rng.randint(1, 6))),
        "money": lambda: rng.choice(money).format(rng.randrange(5, 999)),
        "date": lambda: rng.choice(["2024-05-{}", "May {}", "{}/03/2025"]).format(
            rng.randint(10, 28)
        ),
        "phone": local.phone_number,
        "name": local.name,
        "first": local.first_name,
        "company": local.company,
        "address": local.street_address,
        "city": local.city,
        "country": local.country,
    }
