import importlib.util
import random
from pathlib import Path

import pytest
from faker import Faker

from stanchion.detect.pii.types import KNOWN_TYPES
from stanchion.evaluation.pii import measure
from training.pii import cases


@pytest.mark.parametrize("name", ["identifiers", "left_alone"])
def test_rules_find_exactly_what_is_marked(detector, name):
    marked = cases.read(name)
    assert [(text, detector.find(text)) for text, _ in marked] == marked
    assert {span.type for case in marked for span in case.spans} <= KNOWN_TYPES


@pytest.mark.parametrize(
    ("name", "kind", "recall", "precision"),
    [
        ("english_prose", "PERSON", 0.95, 0.9),
        ("english_prose", "STREET_ADDRESS", 0.85, 0.85),
        ("chinese_records", "PERSON", 0.9, 0.9),
        ("chinese_records", "STREET_ADDRESS", 0.8, 0.9),
        ("chinese_news", "PERSON", 0.6, 0.8),
    ],
)
def test_names_and_addresses(detector, name, kind, recall, precision):
    figures = measure(cases.read(name), detector.find)[kind]
    assert figures["recall"] >= recall
    assert figures["precision"] >= precision


@pytest.mark.parametrize(
    ("locale", "provider", "sentence"),
    [
        ("en_US", "email", "Forward it to {}."),
        ("en_US", "ssn", "It is {}, I think."),
        ("en_US", "phone_number", "You can phone me on {} today."),
        ("en_GB", "phone_number", "Tel: {}"),
        ("de_DE", "phone_number", "Telefon {}"),
        ("fr_FR", "phone_number", "Mobile: {}"),
        ("en_US", "credit_card_number", "Charge my card {} please."),
        ("de_DE", "iban", "Pay {} now."),
        ("en_US", "ipv4_public", "Requests from {} were blocked."),
        ("zh_CN", "ssn", "请核对{}是否正确"),
        ("zh_CN", "phone_number", "有事打{}找我"),
    ],
)
def test_generated_identifiers(detector, locale, provider, sentence):
    fake = Faker(locale)
    fake.seed_instance(0)
    texts = [sentence.format(f"⟦ANY {getattr(fake, provider)()}⟧") for _ in range(200)]
    assert measure(map(cases.parse, texts), detector.find)["ANY"]["recall"] >= 0.98


@pytest.mark.parametrize(
    "prefix", ["sk-proj-", "sk-ant-api03-", "ghp_", "glpat-", "xoxb-", "sk_live_", "AIza", "hf_"]
)
def test_tokens_are_found_by_their_prefix(detector, values, prefix):
    rng = random.Random(0)
    for _ in range(50):
        token = prefix + "".join(
            rng.choices("abcdefghijkmnopqrstuvwxyzABCDEFGHJKLMNPQ0123456789", k=36)
        )
        assert values(detector, f"Use {token} for now.") == [(token, "SECRET")]


def test_source_code_is_left_alone(detector):
    packages = [
        Path(importlib.util.find_spec(name).origin).parent for name in ("starlette", "redis")
    ]
    texts = [path.read_text("utf-8") for root in packages for path in sorted(root.rglob("*.py"))]
    size = sum(map(len, texts))
    assert size > 1_000_000
    assert sum(len(detector.find(text)) for text in texts) < size / 100_000


@pytest.mark.parametrize(
    "marked",
    [
        "Put down ⟦ID_NUMBER 771204558⟧ as her national ID.",
        "⟦US_SSN 536904399⟧ is my social security number, thanks",
        "I have ⟦ID_NUMBER HG482913⟧ (passport) and nothing else.",
        "⟦PHONE_NUMBER 4155550132⟧ is my new phone number",
        "⟦ID_NUMBER 2021300415⟧是我的学号",
    ],
)
def test_a_label_may_follow_its_value(detector, marked):
    text, spans = cases.parse(marked)
    assert detector.find(text) == spans
    stream = detector.sensitive_stream()  # which would have let the value go before the label came
    assert not any(kind for _, kind in stream.feed(text) + stream.close())


RARE_WORDS = (
    "Unpacking the tarball creates a logfile and a keyfile.\n"
    "Invoking the daemon with an unencrypted netmask prints a warning.\n"
    "Configuring the workspace is optional, and the codenames are listed below.\n"
) * 8


def test_a_name_is_not_lost_among_rare_words(detector, values):
    assert detector.find(RARE_WORDS) == []
    for text, _ in cases.read("english_prose"):
        alone = {value for value, _ in values(detector, text) if not value.islower()}
        among = " ".join(value for value, _ in values(detector, RARE_WORDS + text))
        assert [value for value in alone if value not in among] == []


@pytest.mark.parametrize(
    "marked",
    [
        '{"csv": "row,note,ssn\\n1,the first of the rows that were sent,⟦US_SSN 536904399⟧"}',
        "row | note | **Password** \r\n1 | the first of the rows | ⟦SECRET hunter2!x⟧",
        '{"userPassport": "⟦US_PASSPORT 483920174⟧", "string": "4839201745"}',
    ],
)
def test_a_single_clue_is_enough(detector, marked):
    text, spans = cases.parse(marked)
    assert detector.find(text) == spans


@pytest.mark.parametrize("before", ["", RARE_WORDS])
@pytest.mark.parametrize("name", ["shaurya rajagopal", "temidayo ilupeju", "adesua balogun"])
def test_a_name_of_unknown_words_is_found_in_lower_case(detector, values, name, before):
    assert values(detector, f"{before}The ticket is assigned to {name} now.") == [(name, "PERSON")]
