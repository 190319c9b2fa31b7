import json
import random
import re

import pytest

from stanchion.detect.pii import PiiDetector
from stanchion.detect.pii.settings import PiiSettings
from stanchion.detect.pii.stream import LIMIT
from stanchion.detect.pii.types import CONTACT_TYPES
from training.pii import cases

MARKED = cases.read("identifiers") + cases.read("left_alone")
LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
KEY = "-----BEGIN RSA PRIVATE" + f" KEY-----\n{LINE}\n{LINE}\nAbc=\n-----END RSA PRIVATE KEY-----"
FRAGMENTS = [
    *(word for case in MARKED for word in re.findall(r"\S+ ?", case.text)),
    *(case.text for case in MARKED),
    *[KEY, KEY[:70], KEY[:20], KEY[-29:], 'password = "', "ssn ", "Blue Falcon", "蓝鹰", "EMP 12"]
    * 20,
    *[" ", "\n", "\\", '"', "\u200b", "\\n", "\\u0031", "１", "京", "中", "A", "1234 ", ", "] * 30,
    *["ab12 ", "be68 5390 0754 7034 "] * 30,
]


def run(stream, chunks):
    """The pieces, with neighbouring plain text joined."""
    joined = []
    for piece, kind in [piece for chunk in chunks for piece in stream.feed(chunk)] + stream.close():
        if kind is None and joined and joined[-1][1] is None:
            piece = joined.pop()[0] + piece
        joined.append((piece, kind))
    return joined


def split(text, rng, longest):
    at = 0
    while at < len(text):
        size = rng.randint(0, longest)
        yield text[at : at + size]
        at += size


@pytest.fixture(scope="module")
def customized(tmp_path_factory):
    path = tmp_path_factory.mktemp("pii") / "own.yaml"
    pattern = {"name": "id", "regex": r"\bEMP \d+( \d+)?", "score": 0.8}
    path.write_text(
        json.dumps({"recognizers": [{"supported_entity": "STAFF", "patterns": [pattern]}]})
    )
    return PiiDetector(PiiSettings(recognizers=[path], deny={"PROJECT": ["Blue Falcon", "蓝鹰"]}))


def test_a_stream_finds_every_sensitive_value_and_no_contact_data(detector):
    for text, spans in MARKED:
        if "id;" in text:
            continue  # a column's heading is out of a stream's reach
        pieces = run(detector.sensitive_stream(), text)
        expected = [
            (text[start:end], kind) for start, end, kind in spans if kind not in CONTACT_TYPES
        ]
        assert [piece for piece in pieces if piece[1]] == expected


@pytest.mark.parametrize("seed", range(4))
def test_no_way_of_splitting_changes_the_result(detector, customized, seed):
    rng = random.Random(seed)
    for turn in range(500):
        source = customized if turn % 3 == 0 else detector
        text = "".join(rng.choices(FRAGMENTS, k=rng.randint(1, 14)))
        text = json.dumps(text) if turn % 5 == 0 else text
        whole = run(source.sensitive_stream(), [text])
        assert "".join(piece for piece, _ in whole) == text
        assert run(source.sensitive_stream(), text) == whole
        assert run(source.sensitive_stream(), split(text, rng, 12)) == whole


@pytest.mark.parametrize("unit", ["x", "1 ", "\u200b", '{"card":"4111111111111111"},', KEY[:32]])
def test_text_that_never_pauses_is_held_only_up_to_the_limit(detector, unit):
    text = unit * (2 * LIMIT // len(unit) + 99)
    stream, held = detector.sensitive_stream(), 0
    for chunk in split(text, random.Random(0), 2000):
        held += len(chunk) - sum(len(piece) for piece, _ in stream.feed(chunk))
        assert held < LIMIT
    whole = run(detector.sensitive_stream(), [text])
    assert run(detector.sensitive_stream(), split(text, random.Random(1), 900)) == whole
    assert not any("4111" in piece for piece, kind in whole if kind is None)


def test_ordinary_words_flow(detector):
    stream = detector.sensitive_stream()
    assert stream.feed("Sure, I") == [("Sure, ", None)]
    assert stream.feed(" can") == [("I ", None)]
    assert stream.feed(" help in 2024 ") == [("can help in ", None)]
    assert stream.feed("too.\n好的，没问题") == [("2024 too.\n好的，没问题", None)]
    assert stream.close() == []


def test_words_that_begin_like_an_iban_flow(detector):
    stream = detector.sensitive_stream()
    released = "".join(piece for _ in range(100) for piece, _ in stream.feed("ab12 "))
    assert len(released) > 450


def test_a_key_block_is_one_finding(detector):
    pieces = run(detector.sensitive_stream(), f"Here:\n{KEY}\nDone.")
    assert pieces == [("Here:\n", None), (KEY, "SECRET"), ("\nDone.", None)]


def test_own_types_are_masked_across_spaces_unless_skipped(customized):
    text = "Ask EMP 12 34 about Blue Falcon or 蓝鹰, not Blue Jay."
    found = [piece for piece in run(customized.sensitive_stream(), text) if piece[1]]
    assert found == [("EMP 12 34", "STAFF"), ("Blue Falcon", "PROJECT"), ("蓝鹰", "PROJECT")]
    assert run(customized.sensitive_stream(frozenset({"STAFF", "PROJECT"})), text) == [(text, None)]
