"""The English tagger's training text and lexicon."""

import random
import re
from collections.abc import Iterator

import numpy as np
import spacy
from numpy.typing import NDArray

from training.pii import synthetic
from training.pii.examples import PERSON, UNSURE, Example, listed
from training.pii.lexicon import Vocabulary, principal_components
from training.pii.values import PROBE, EnglishValues

WORDS = 260_000
_FIELDS = {
    "full": "name,name,name,full name,customer,customer name,patient,author,owner,sender,recipient,"
    "assignee,contact,employee,manager,account holder,user,guest,from,to,"
    "created by,player,beneficiary",
    "first": "first name,given name,firstname,name,middle name,nickname,fname",
    "last": "last name,surname,family name,lastname,maiden name,lname",
    "address": "address,street,street address,shipping address,billing address,"
    "location,address line1,addr",
    "city": "city,town,location,destination,origin,region,place,name,from,to",
    "country": "country,nationality",
    "org": "company,employer,organization,vendor,bank,team,name,merchant,brand,school",
    "thing": "name,product,product name,service,tool,app,model,item,platform",
    "title": "title,name,subject,category,status,type,department,label,event,description,file name",
    "noun": "name,type,status,role,tag,key,username",
    "job": "job,title,position,role",
    "email": "email,from,to,contact",
    "phone": "phone,mobile",
    "code": "sku,code,iban,model",
    "number": "id,order id,zip,account,count",
    "date": "date,dob,created at",
    "money": "amount,price",
}
_CODES = ("??## #### #### ####", "???-###", "??#, ???-###, ???-###", "?## ???", "#### #### ####")
_NOT_PEOPLE = {"God", "Lord", "Allah", "Santa", "Satan", "Mom", "Dad", "Mum", "Daddy", "Sir"}
# The teacher knows neither addresses nor names in lower case.
_LIKE_ADDRESS = re.compile(
    r"\b\d{1,5} (?:[A-Z0-9][\w.]* ){1,4}(?:St|Street|Ave|Avenue|R(?:oa)?d|Blvd|Boulevard"
    r"|Dr|Drive|Way|Lane"
    r"|Place|Court|Parkway)\b(?:[.,]*\s{1,2}[A-Z0-9#][\w-]*){0,7}|P\.? ?O\.? Box \d+"
    r"|(?!Wall )(?:[A-Z][a-z]+ ){1,2}(?:Street|Avenue|Road|Lane|Boulevard)\b"
)


def _slots(values: EnglishValues, sentences: list[str]) -> synthetic.Slots:
    rng, fake = values.rng, values.fake
    named = (
        "person",
        "full",
        "first",
        "last",
        "address",
        "street_name",
        "city",
        "org",
        "thing",
        "title",
        "noun",
    )
    return {name: getattr(values, name) for name in named} | {
        "country": fake.country,
        "state": lambda: values.pick(fake.state, fake.state_abbr),
        "job": lambda: rng.choice((str, str.lower, str.title))(fake.job()),
        "email": lambda: (
            f"{values.first()}{rng.choice('._')}{values.last()}@{values.noun()}.com".lower().replace(
                " ", ""
            )
        ),
        "phone": fake.phone_number,
        "code": lambda: fake.bothify(rng.choice(_CODES)).upper(),
        "number": lambda: str(rng.randint(1, 10 ** rng.randint(2, 12))),
        "small": lambda: str(rng.randint(1, 99)),
        "year": lambda: str(rng.randint(1850, 2030)),
        "money": lambda: f"${rng.randint(1, 5000)}",
        "month": lambda: rng.choice(
            listed("January February March April May June July August October")
        ),
        "day": lambda: rng.choice(
            listed("Monday Tuesday Wednesday Thursday Friday Saturday Sunday")
        ),
        "time": lambda: rng.choice(
            (f"{rng.randint(1, 12)} PM", f"{rng.randint(0, 23)}:{rng.randint(10, 59)}")
        ),
        "date": lambda: fake.numerify(
            rng.choice(("202#-0#-1#", "%/1#/19##", "April %, 20##", "1# June 20##"))
        ),
        "sentence": lambda: rng.choice(sentences),
        "stand_in": lambda: fake.bothify(
            rng.choice(("<PERSON_??#?#???>", "<EMAIL_ADDRESS_?#???#??>", "[SECRET]"))
        ),
    }


def _with_doubts(example: Example, given_names: set[str]) -> Example:
    doubts = [match.span() for match in _LIKE_ADDRESS.finditer(example.text)]
    doubts += [m.span() for m in re.finditer(r"\b[a-z]{3,}\b", example.text) if m[0] in given_names]
    spans = [(start, end, UNSURE) for start, end in doubts]
    spans += [
        (start, end, "" if example.text[start:end] in _NOT_PEOPLE else kind)
        for start, end, kind in example.spans
        if not any(a < end and start < b for a, b in doubts)
    ]
    return Example(example.text, sorted(spans))


def _mistyped(text: str, rng: random.Random) -> str:
    def slip(match: re.Match[str]) -> str:
        word = match[0]
        at = rng.randrange(1, len(word) - 1)
        middle = rng.choice(("", word[at] * rng.randint(2, 5), rng.choice("aeiounrst")))
        return word[:at] + middle + word[at + 1 :] if rng.random() < 0.2 else word

    return re.sub(r"\b[A-Za-z]{4,}", slip, text)


def _restyled(example: Example, rng: random.Random) -> Example:
    """As people type in a hurry, and as corpora with spaces around punctuation have it."""
    if rng.random() < 0.12:
        example = synthetic.rewrite(example, lambda t, kind: t if kind else _mistyped(t, rng))
    roll = rng.random()
    if roll < 0.10:
        example = synthetic.rewrite(example, lambda text, _: text.lower())
    elif roll < 0.13:
        example = synthetic.rewrite(example, lambda text, kind: text.lower() if kind else text)
    elif roll < 0.145:
        example = synthetic.rewrite(example, lambda text, _: text.upper())
    if rng.random() < 0.08:
        example = synthetic.rewrite(example, lambda text, _: re.sub(r"([^\w\s])", r" \1 ", text))
    return example


def examples(
    rng: random.Random, taught: list[Example], probed: list[Example], clean: list[str], rounds: int
) -> Iterator[Example]:
    values = EnglishValues(rng, taught, probed)
    plain = " ".join(e.text for e in taught if not e.spans)
    sentences = re.findall(r"(?<=\. )[A-Z][a-z]*(?: [a-z]+){3,12}\.", plain)
    slots, templates = _slots(values, sentences), synthetic.templates("english")
    given_names = {values.first().lower() for _ in range(20_000)}
    # A name that is also a word counts as the word where the teacher saw nothing.
    given_names -= set(re.findall(r"\b(?:the|a|to|is|of|will|you|I|it|and then) ([a-z]+)", plain))
    like_name = re.compile(r"([A-Z][a-z]+)(?= [A-Z][a-z]|'s)")
    clean = [
        text
        for text in clean
        if not _LIKE_ADDRESS.search(text)
        and not any(
            word in ("John", "Jane") or word.lower() in given_names
            for word in like_name.findall(text)
        )
    ]
    taught = [_with_doubts(example, given_names) for example in taught]

    def swap(text: str, kind: str | None) -> str:
        if kind == PERSON:
            return values.full() if " " in text else values.pick(values.first, values.last)
        maker = {"LOC": values.city, "ORG": values.org}.get(kind or "")
        return maker() if maker and rng.random() < 0.5 else text

    def made_up() -> Example:
        if rng.random() < 0.14:
            return synthetic.fill(synthetic.record(_FIELDS, rng), slots)
        return synthetic.fill(synthetic.choose(rng.choice(templates), rng), slots)

    for turn in range(rounds):
        for example in taught:
            if rng.random() < (0.7 if example.spans else 0.35):
                yield _restyled(synthetic.rewrite(example, swap) if turn % 2 else example, rng)
        for _ in range(24_000):
            parts = [made_up() for _ in range(rng.choice((1, 1, 2, 3)))]
            yield _restyled(synthetic.join(parts, rng.choice((" ", " ", "\n", "\n\n"))), rng)
        yield from (Example(text, []) for text in rng.sample(clean, len(clean) // 5))


def _vectors() -> tuple[NDArray[np.float32], dict[str, int], dict[str, int]]:
    """spaCy's vectors, which ignore case; each word's row; each spelling's frequency rank."""
    vocab = spacy.load("en_core_web_lg", exclude=["tagger", "parser", "ner", "lemmatizer"]).vocab
    rows = {vocab.strings[key]: row for key, row in vocab.vectors.key2row.items()}
    return np.asarray(vocab.vectors.data), rows, {word: rank for rank, word in enumerate(rows)}


def probes() -> list[str]:
    """Sentences that ask the teacher what each commonly capitalized word stands for."""
    _, _, ranks = _vectors()
    words = [word for word in ranks if re.fullmatch("[A-Z][a-z]{2,}", word)]
    words = [word for word in words if ranks[word] < 1.5 * ranks.get(word.lower(), len(ranks))]
    return [f"{PROBE}{word}." for word in words[:30_000]]


def vocabulary() -> Vocabulary:
    """Each word with its vector, and how common it is in lower, title and upper case."""
    data, rows, ranks = _vectors()
    word_rows: dict[str, int] = {}
    for word, row in rows.items():
        if word.isalpha() or len(word) == 1 or re.fullmatch(r"\d{1,6}|\d(st|nd|rd|th)", word):
            word_rows.setdefault(re.sub(r"\d", "0", word.lower()), row)
    words = list(word_rows)[:WORDS]
    spellings = (str.lower, str.title, str.upper)
    rarity = np.log1p([[ranks.get(spell(w), 2 * len(ranks)) for spell in spellings] for w in words])
    features = np.column_stack(
        [
            principal_components(data, 250)[[word_rows[word] for word in words]],
            rarity / 2 - 5.5,
            2 * (rarity[:, :1] - rarity[:, 1:]).clip(-2, 2),
        ]
    ).astype("f")
    marks = ["\n", "\n\n", "\t"]
    marked = np.random.default_rng(0).normal(0, 0.5, (len(marks), features.shape[1])).astype("f")
    return Vocabulary(marks + words, np.arange(len(marks + words)), np.vstack([marked, features]))
