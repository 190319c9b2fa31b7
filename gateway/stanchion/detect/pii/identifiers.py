"""Cards, IBANs and national IDs that their shape and checksum give away without a label."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from stanchion.detect.findings import Finding
from stanchion.detect.pii import presidio
from stanchion.detect.pii.context import (
    ALONE,
    BEFORE,
    END,
    follows_chinese,
    is_business_number,
    is_table_row,
)
from stanchion.detect.pii.scanner import HOLD, Rule
from stanchion.detect.pii.types import CREDIT_CARD

# Only the forms that ordinary numbers do not take. The other forms need a label.
_PRESIDIO_SHAPES = {
    "UsItinRecognizer": r"9\d\d-(?:5\d|6[0-5]|7\d|8[0-8]|9[0-24-9])-\d{4}",
    "UsSsnRecognizer": r"\d{3}-\d\d-\d{4}|\d{3} \d\d \d{4}",
    "UsMbiRecognizer": r"[1-9][A-Z][0-9A-Z]\d-[A-Z][0-9A-Z]\d-[A-Z]{2}\d\d",
    "UkNinoRecognizer": r"[A-CEGHJ-PR-TW-Z]{2}(?:\d{6}| \d\d \d\d \d\d | \d{6} )[A-D]",
    "UkDrivingLicenceRecognizer": r"[A-Z][A-Z9]{4}\d{6}[A-Z][A-Z9]\d[A-Z]{2}",
    "EsNifRecognizer": r"\d{8}-?[A-Z]",
    "EsNieRecognizer": r"[XYZ]\d{7}-?[A-Z]",
    "ItFiscalCodeRecognizer": r"[A-Z]{6}\d\d[A-EHLMPR-T]\d\d[A-Z]\d{3}[A-Z]",
    "DeSocialSecurityRecognizer": r"\d{8}[A-Z]\d{3}",
    "FiPersonalIdentityCodeRecognizer": r"[0-3]\d[01]\d{3}[-A]\d{3}[0-9A-Y]",
    "SePersonnummerRecognizer": r"(?:19|20)?\d\d[01]\d[0-3]\d-\d{4}",
    "SgFinRecognizer": r"[STFGM]\d{7}[A-Z]",
    "InPanRecognizer": r"[A-Z]{3}[ABCFGHJLPT][A-Z]\d{4}[A-Z]",
    "InAadhaarRecognizer": r"[2-9]\d{3} \d{4} \d{4}",
    "AuMedicareRecognizer": r"[2-6]\d{3} \d{5} \d",
    "KrRrnRecognizer": r"\d\d[01]\d[0-3]\d-[1-4]\d{6}",
    "PhUmidRecognizer": r"\d{4}-\d{7}-\d",
    "CryptoRecognizer": r"bc1[a-z0-9]{25,59}|[13][a-km-zA-HJ-NP-Z1-9]{25,34}",
}
_CARD_FORMS = [
    re.compile(ALONE + form + END)
    for form in (
        r"\d{4}([ -])\d{4}\1\d{4}\1\d{4}\1\d{3}",
        r"\d{4}([ .-])\d{4}\1\d{4}\1\d{1,4}",
        r"\d{4}([ -])\d{6}\1\d{4,5}",
        r"\d{13,19}",
    )
]
_ISSUED = re.compile(
    r"4\d{12}(?:\d{3}){0,2}|(?:5[0-8]|2[2-7]|35)\d{14}|3[47]\d{13}|3[0689]\d{12}|6\d{15,18}"
    r"|(?:2131|1800)\d{11}"
)
_IBAN = re.compile(
    r"(?:[A-Z]{2}\d\d(?:[ -][A-Z0-9]{4}){2,7}(?:[ -][A-Z0-9]{1,3})?"
    r"|[a-z]{2}\d\d(?: [a-z0-9]{4}){2,7}(?: [a-z0-9]{1,3})?"
    r"|[A-Za-z]{2}\d\d[A-Za-z0-9]{11,30})(?![0-9A-Za-z])"
)
_LOWER_CASE_GROUPS = re.compile(r"[a-z]{2}\d\d (?:[a-z0-9]{4} ){0,7}")
_GROUPS_BEFORE = re.compile(rf"{_LOWER_CASE_GROUPS.pattern}\Z")
_PROVINCE = r"(?:1[1-5]|2[1-3]|3[1-7]|4[1-6]|5[0-4]|6[1-5]|71|8[1-3])"
_RESIDENT_ID = _PROVINCE + r"\d{4}[ -]?(?:19|20)\d\d ?(?:0[1-9]|1[0-2])[0-3]\d[ -]?\d{3}[\dXx]"
PLATE_PROVINCES = "京津沪渝冀豫云辽黑湘皖鲁新苏浙赣鄂桂甘晋蒙陕吉闽贵粤青藏川宁琼"
_PLATE = re.compile(
    r".[A-Z][·.-]?(?=[A-Z]{0,4}\d)(?:[A-Z0-9]{5,6}(?![0-9A-Za-z])|[A-Z0-9]{4}[挂学警港澳])"
)


def _shaped(shape: str, kind: str, accept: Callable[[str, int, str], bool]) -> Rule:
    # One more group of digits on either side makes it part of a longer number.
    pattern = re.compile(rf"{ALONE}(?!(?<=\d )\d+ )(?:{shape}){END}(?!(?<= \d{{4}}) \d{{4}})")

    def check(text: str, start: int) -> Finding | None:
        match = pattern.match(text, start)
        if match and accept(text, start, match[0]) and not is_business_number(text, start):
            return Finding(start, match.end(), kind)
        return None

    return Rule(f"{BEFORE}(?:{shape})[^0-9A-Za-z]", check)


def _presidio_accepts(recognizer: Any, _text: str, _start: int, value: str) -> bool:
    return presidio.verdict(recognizer, value) is not False and not is_table_row(value)


def _is_resident_id(text: str, start: int, value: str) -> bool:
    digits = [10 if char in "Xx" else int(char) for char in value if char not in " -"]
    checksum = sum(digit << (17 - place) for place, digit in enumerate(digits)) % 11
    called_id = re.search(r"(?i)\bid\b", text[max(0, start - 20) : start]) is not None
    return checksum == 1 or called_id or follows_chinese(text, start)  # ISO 7064 MOD 11-2


def _card(recognizer: Any, text: str, start: int) -> Finding | None:
    for form in _CARD_FORMS:
        if match := form.match(text, start):
            digits = re.sub(r"\D", "", match[0])
            unionpay = digits.startswith("62") and follows_chinese(text, start)
            if _ISSUED.fullmatch(digits) and (unionpay or recognizer.validate_result(digits)):
                business = is_business_number(text, start) or is_table_row(match[0])
                return None if business else Finding(start, match.end(), CREDIT_CARD)
    return None


def _iban(recognizer: Any, text: str, start: int) -> Finding | None:
    if _LOWER_CASE_GROUPS.match(text, start) and not _hold_lower_case_iban(text, start):
        return None
    match = _IBAN.match(text, start)
    value = match[0] if match else ""
    while len(value) >= 15:  # the last groups may be words or numbers that follow it
        if recognizer.validate_result(value.upper()) is not False:
            return Finding(start, start + len(value), "IBAN_CODE")
        value = value.rpartition(" ")[0]
    return None


def _hold_lower_case_iban(text: str, start: int) -> Finding | None:
    if _GROUPS_BEFORE.search(text, max(0, start - 40), start):
        return None  # holds that touch would keep a stream waiting without end
    match = _LOWER_CASE_GROUPS.match(text, start)
    return Finding(start, match.end(), HOLD) if match else None


def _plate(text: str, start: int) -> Finding | None:
    match = _PLATE.match(text, start)
    return Finding(start, match.end(), "CN_LICENSE_PLATE") if match else None


def rules() -> Iterator[Rule]:
    yield _shaped(_RESIDENT_ID, "CN_ID_CARD", _is_resident_id)
    yield _shaped(r"[EG]\d{8}|E[A-H]\d{7}", "CN_PASSPORT", lambda t, at, _: follows_chinese(t, at))
    yield Rule(rf"[\x00-\xff](?:{'|'.join(PLATE_PROVINCES)})[A-Z]", _plate)
    yield Rule(
        BEFORE + r"[1-6]\d{3}[ .-]?\d{4}[ .-]?\d\d[ -]?\d\d",
        partial(_card, presidio.predefined("CreditCardRecognizer")),
    )
    yield Rule(
        BEFORE + r"[A-Za-z]{2}\d\d[ -]?[A-Za-z0-9]{4}[ -]?[A-Za-z0-9]{2}\d\d",
        partial(_iban, presidio.predefined("IbanRecognizer", exact_match=True)),
    )
    yield Rule(BEFORE + r"[a-z]{2}\d\d ", _hold_lower_case_iban)
    for name, shape in _PRESIDIO_SHAPES.items():
        recognizer = presidio.predefined(name)
        accept = partial(_presidio_accepts, recognizer)
        yield _shaped(shape, recognizer.supported_entities[0], accept)
