import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import given, settings
from hypothesis import strategies as st

from training.pii import cases

TEXTS = [case.text for name in ("identifiers", "chinese_records") for case in cases.read(name)]


@pytest.mark.parametrize("depth", [1, 2])
@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_json_escapes_hide_nothing_and_masking_keeps_the_json_valid(detector, depth, ensure_ascii):
    secrets = ["赵雅琴", "１３８１２３４５６７８", "ann@example.com", "536-90-4399"]
    text = f'客户姓名：{secrets[0]}，电话\n{secrets[1]}\t"{secrets[2]}"\n{secrets[3]}\\ 😀'
    expected = '客户姓名：#，电话\n#\t"#"\n#\\ 😀'
    for _ in range(depth):
        text, expected = (
            json.dumps({"note": t}, ensure_ascii=ensure_ascii) for t in (text, expected)
        )
    for start, end, _ in reversed(detector.find(text)):
        text = f"{text[:start]}#{text[end:]}"
    assert text == expected


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(
    st.lists(
        st.sampled_from([*TEXTS, "\\", '"', "\ud83d", "\u200b", "\n", "😀"]) | st.text(max_size=5),
        max_size=5,
    )
)
def test_findings_are_in_order_and_never_split_an_escape(detector, parts):
    text = json.dumps("".join(parts))
    findings = detector.find(text)
    assert all(one.end <= other.start for one, other in pairwise(findings))
    for start, end, _ in findings:
        assert 0 < start < end < len(text)
        assert json.loads(f'"{text[start:end]}"')
        assert json.loads(f"{text[:start]}#{text[end:]}")


@pytest.mark.parametrize("text", ["", " ", "\n", "\u200b", "\ud800", "\x00", "\\"])
def test_texts_without_words(detector, text):
    assert detector.find(text) == []


def test_lone_surrogates_do_not_shift_offsets(detector, values):
    text = "\ud83d 😀 é ann@example.com \udc00"
    assert values(detector, text) == [("ann@example.com", "EMAIL_ADDRESS")]


def test_private_keys_whole_escaped_and_cut_short(detector, values):
    key = ec.generate_private_key(ec.SECP384R1()).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    pem = key.decode().strip()
    for form in (
        pem,
        json.dumps(pem)[1:-1],
        pem.replace("\n", "\r\n  "),
        "\n".join(pem.split("\n")[:3]),
    ):
        assert values(detector, f'key: "{form}", and more.') == [(form, "SECRET")]
    assert detector.find("It starts with -----BEGIN PRIVATE KEY----- and is long.") == []


def test_a_skipped_type_is_left_and_swallows_nothing(detector, values):
    text = "Maria Gonzalez, 13812345678@qq.com"
    assert values(detector, text) == [
        ("Maria Gonzalez", "PERSON"),
        ("13812345678@qq.com", "EMAIL_ADDRESS"),
    ]
    assert values(detector, text, frozenset({"PERSON"})) == [
        ("13812345678@qq.com", "EMAIL_ADDRESS")
    ]
    text = "password: ann@example.com"
    assert values(detector, text) == [("ann@example.com", "SECRET")]
    assert values(detector, text, frozenset({"SECRET"})) == [("ann@example.com", "EMAIL_ADDRESS")]


def test_brackets_do_not_pass_a_value_off_as_a_mask(detector, values):
    assert values(detector, "[GB29NWBK60161331926819]") == [("GB29NWBK60161331926819", "IBAN_CODE")]


def test_a_copyright_notice_keeps_its_holder(detector, values):
    credit = "Maria Gonzalez <maria@example.com>"
    assert values(detector, f"# Copyright (c) 2021 {credit}") == []
    assert len(values(detector, f"# Copyright (c) 2021 Acme\n# Written by {credit}")) == 2
    assert values(detector, "Copyright 2021 Acme. This was sent to maria@example.com")


def test_every_part_of_a_long_text_is_read(detector, values):
    line = "The letter was signed by Maria Gonzalez, of 12 Baker Street, London. 收件人：赵雅琴。"
    expected = values(detector, line)
    assert [kind for _, kind in expected] == ["PERSON", "STREET_ADDRESS", "PERSON"]
    assert values(detector, line * 1500) == expected * 1500


def test_threads_share_a_detector(detector):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(detector.find, TEXTS * 4)) == list(map(detector.find, TEXTS)) * 4


def test_heavy_libraries_stay_unloaded_and_presidio_stays_importable():
    script = """
import sys
from stanchion.detect.pii.settings import PiiSettings
import stanchion.detect.pii.types
assert not {"numpy", "hyperscan"} & set(sys.modules)
from stanchion.detect.pii import PiiDetector
assert PiiDetector(PiiSettings()).find("ann@example.com")
assert not {"spacy", "tldextract", "torch", "presidio_analyzer"} & set(sys.modules)
from presidio_analyzer import AnalyzerEngine
"""
    subprocess.run([sys.executable, "-c", script], check=True)
