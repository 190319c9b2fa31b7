"""Numbers that the words before them call an ID, an account or a phone, whatever their checksum."""

import re
from collections.abc import Iterator
from itertools import product

from stanchion.detect.findings import Finding
from stanchion.detect.pii.context import BUSINESS_WORDS, DATE, digit_count, is_business_number
from stanchion.detect.pii.scanner import Rule, alternatives
from stanchion.detect.pii.types import CREDIT_CARD, ID_NUMBER, PHONE_NUMBER

# A space stands for a space, an underscore, a dash or nothing. The more particular come first.
_LABELS = {
    "US_SSN": "ssn|social security|ss#",
    "US_ITIN": "itin",
    "US_NPI": "npi",
    "US_MBI": "mbi",
    "MEDICAL_LICENSE": "dea number|medical licen[cs]e",
    "UK_DRIVING_LICENCE": "driving licence",
    "US_DRIVER_LICENSE": "driver'?s?'? licen[cs]e|driving license|dl number|(?-i:DL)|licen[cs]e #",
    "US_PASSPORT": "passport",
    "UK_NHS": "nhs",
    "UK_NINO": "national insurance|ni number|nino",
    "CA_SIN": "social insurance|sin number|sin#|sin:",
    "AU_TFN": "tfn|tax file",
    "AU_MEDICARE": "medicare",
    "IN_AADHAAR": "aadhaa?r",
    "IN_PAN": "pan card|pan number|permanent account",
    "IN_VOTER": "voter id",
    "SG_NRIC_FIN": "nric",
    "ES_NIF": "dni|nif",
    "ES_NIE": "nie number",
    "IT_FISCAL_CODE": "codice fiscale|fiscal code",
    "PL_PESEL": "pesel",
    "FI_PERSONAL_IDENTITY_CODE": "hetu|henkilötunnus",
    "SE_PERSONNUMMER": "personnummer",
    "DE_TAX_ID": "steuer id|steueridentifikationsnummer",
    "DE_ID_CARD": "personalausweis|ausweisnummer",
    "DE_SOCIAL_SECURITY": "sozialversicherungsnummer|rentenversicherungsnummer",
    "KR_RRN": "rrn|resident registration|주민등록번호",
    "TH_TNIN": "tnin|thai id|thai national id",
    "TR_NATIONAL_ID": "kimlik|tckn",
    "NG_NIN": "nin",
    "PH_UMID": "umid",
    "ZA_ID_NUMBER": "south african id",
    "CN_ID_CARD": "身份证|身份證|身份号码|resident id",
    "CN_PASSPORT": "护照|護照",
    "IBAN_CODE": "iban",
    "ABA_ROUTING_NUMBER": "routing|aba",
    "US_BANK_NUMBER": "bank account|account n(?:umber|um|o)|account #|acct|a/c|checking account"
    "|savings account",
    # Not the keys that agents pass to tools, such as a customer ID or `account_id`.
    ID_NUMBER: "national id(?:entity|entification)?|identity (?:card|number|document)|id card"
    "|id n(?:umber|um|o)|identification (?:number|card)|(?:state|my|his|her|your|their|photo) id"
    "|(?:tax|taxpayer|government|national|personal|citizen|citizenship|insurance|student|employee"
    "|staff|payroll|patient|health|healthcare|medical|medicaid|pension|veteran|military|residence"
    "|residency|resident|identity|licen[cs]e|matriculation|alien) (?:id|n(?:umber|um|o|r)|#)"
    r"|(?:account|member|membership|subscriber|beneficiary|badge)\x20id|residence permit"
    r"|(?:policy|member|membership|subscriber|badge|roll|visa|permit) n(?:umber|o)|green\x20card"
    '|(?-i:TIN|EIN|UTR|PPSN?|NRN|CNP|OIB|AHV|CPR|NSS|IRD)|[te]in"|cpf|curp|bsn|hkid|mykad'
    "|mrn|medical record|health (?:plan|insurance|card)|licen[cs]e plate"
    "|(?:beneficiary|social) number"
    "|(?:emirates|civil) id|insurance policy|cnic|rut|nik|iqama|sort code|sécurité sociale"
    "|steuernummer|reisepass|pasaporte|passaporto|passeport|证件|驾驶证|驾照|社保|医保|通行证"
    "|军官证|居住证|病[历案]号|住院号|学号|学生证|工号|员工编号|税号|纳税人识别号|保单号|公积金"
    "|银行账[号户]|收款账[号户]",
    CREDIT_CARD: "card|credit card|cc|visa|mastercard|amex|maestro"
    "|卡号|银行卡|信用卡|借记卡|储蓄卡",
    PHONE_NUMBER: "(?:tele|cell)?phone|tel|mobile|mob|cell|fax|call(?:ed|ing)?|dial|whatsapp|sms"
    "|hotline|landline|contact(?:ed)?|reach(?:ed)?|text (?:me|us|him|her)|ring|messages?|answering"
    "|(?:my|his|her|their|'s|home|work|office|new) number|desk|telefono?|msisdn"
    "|电话|電話|手机|手機|座机|传真|联系|致电|拨打|热线",
}
_SOURCES = {kind: source.replace(" ", "[ _-]?") for kind, source in _LABELS.items()}
_WORD_END = r"(?:(?<![a-z])|s?(?-i:(?![a-z]))|(?=n(?:um|o)))"
_ANY_LABEL = re.compile(
    "(?:"
    + "|".join(f"(?P<{kind}>{source})" for kind, source in _SOURCES.items())
    + f"){_WORD_END}",
    re.IGNORECASE,
)

PHONE = (
    r"(?:\(?\+ ?\d{1,3}\)?[ .-]?)?(?:\(\d{1,5}\)[ .-]?)?\d{1,15}(?:[ .-]?\(\d{1,4}\) ?\d+)?"
    r"(?:[ ./-]\d{1,10}(?![:\d])){0,6}"
)
EXTENSION = r"(?: ?(?:x|ext\.? ?|转)\d{1,6})?"
_TOKEN = r"[A-Za-z0-9]{1,34}(?:[-./][A-Za-z0-9]{1,20}){0,7}"
_ID = (
    rf"(?:(?!ID|NO|IS|SSN|DL)[A-Z]{{1,4}} (?=\d))?(?=[A-Za-z-]{{0,12}}\d){_TOKEN}"
    rf"(?:(?<=[0-9A-Z]) (?=\d|[A-Z]{{1,4}}\d|[A-Z]{{4}} \d)(?:(?<=\d )|(?=\d)){_TOKEN}){{0,8}}"
    r"(?:(?<= \d\d) [A-D](?![\w']))?(?:\([0-9A]\))?"
)
_NUMBER_AHEAD = re.compile(r"\D{0,90}+\d")
_GAP = r"([^\d<$€£¥]{0,44}?)(?<![0-9A-Za-z_])(?<![0-9A-Za-z][-/])"
_THEN = {
    PHONE_NUMBER: re.compile(rf"(?:{_GAP}|(?<=[le]))({PHONE}){EXTENSION}(?![0-9A-Za-z_@%])"),
    CREDIT_CARD: re.compile(
        rf"{_GAP}(\d{{12,19}}|\d{{4}}(?:[ -]\d{{3,6}}){{2,4}})(?![0-9A-Za-z_@])"
    ),
}
_THEN_ID = re.compile(rf"{_GAP}({_ID})(?![0-9A-Za-z_@%])")
_WHOSE = "my|his|her|your|their|the|[A-Z][a-z]+'s"
_VERBS = [*map("".join, product((" ", ", "), ("", "which "), ("is ", "as ", "was ")))]
_OTHER_LINKS = [r" \(", "是(?:我|他|她)的"]
_LINK = f"(?:(?:{'|'.join(_VERBS)})(?:{_WHOSE}) |{'|'.join(_OTHER_LINKS)})"
_LINKED_LABEL = re.compile(rf"{_LINK}(?:(?:new|old|current|own) )?")
_LABEL_ENDS = re.compile(
    r"(?i)(?: (?:number|no|id|card))*(?: ?[^\w\s]| (?:and|for|on|if)\b|\s*$|\n|[号码])"
)
_ID_BEFORE = re.compile(rf"(?<![0-9A-Za-z_$€£¥./-])(?:{_ID}|{PHONE})")
FEWEST_DIGITS = 5
_DIGITS = {PHONE_NUMBER: (7, 15), CREDIT_CARD: (12, 19), "IBAN_CODE": (8, 32)}
# Words and marks between a label and a number that show that they do not belong together.
_UNRELATED = re.compile(
    r"""(?<!no)(?<!nr)(?<!num)(?<!^)[.!;。]\s|[,;]\s*["']|\n.*\w|[:=].*\w.*[:=]|^[(.]\w"""
    r"""|^["'] ?:.*[a-z]{2}|^_?(?!_|n[uor]|home|work|mob|cell|prim|office|val|info|card)[a-z]"""
    rf"|{BUSINESS_WORDS}|(?<![a-z])(?:expir|date|time|zip|port|fee)",
    re.DOTALL,
)
_ABOUT_PHONES = re.compile("phone|mobile|call|电话|手机")
_ABOUT_OTHERS = re.compile(r"\b(?:id|with|code|account|returned|user|customer|room)\b")
_US_FORMS = {
    "US_PASSPORT": re.compile(r"[A-Z]\d{8}|\d{9}"),
    "US_DRIVER_LICENSE": re.compile(r"[A-Z]{0,3}[\d -]+[A-Z]?"),
}
_TIMESTAMP = re.compile(r"1[4-9]\d{8}(?:\d{3})?")
_NOT_A_NUMBER = re.compile(
    r"\d+\.\d+|\d\.\d\..*|\d{1,3}(?:\.\d{1,3}){3}|[0-9a-f]{8}-[0-9a-f]{4}-.*|0x.*"
)


def kind_of(label: str) -> str | None:
    """The type that a column heading names."""
    match = _ANY_LABEL.search(label)
    if not match or not _starts_word(label, match.start()):
        return None
    rest = label[match.end() :].lower()
    return None if _UNRELATED.search(rest) or _ABOUT_OTHERS.search(rest) else match.lastgroup


def fits(kind: str, value: str) -> bool:
    fewest, most = _DIGITS.get(kind, (FEWEST_DIGITS, 24))
    return (
        len(value) >= 6
        and fewest <= digit_count(value) <= most
        and not DATE.match(value)
        and not (kind in _DIGITS and _TIMESTAMP.fullmatch(value))
        and not _NOT_A_NUMBER.fullmatch(value)
    )


def _starts_word(text: str, start: int) -> bool:
    before, first = text[start - 1 : start], text[start]
    if not (before.isascii() and before.isalpha() and first.isascii() and first.isalpha()):
        return True
    return before.islower() and first.isupper()


def _labelled(text: str, start: int) -> Finding | None:
    if not _NUMBER_AHEAD.match(text, start) or not _starts_word(text, start):
        return None
    label = _ANY_LABEL.match(text, start)
    if not label or not (kind := label.lastgroup):
        return None
    match = _THEN.get(kind, _THEN_ID).match(text, label.end())
    if not match or not fits(kind, match[2]):
        return None
    gap = (match[1] or "").lower()
    other_topic = _ABOUT_OTHERS if kind == PHONE_NUMBER else _ABOUT_PHONES
    if _UNRELATED.search(gap) or other_topic.search(gap):
        return None
    return Finding(match.start(2), match.end(), _narrowed(kind, match[2]))


def _labelled_afterwards(text: str, end: int) -> Finding | None:
    """As in "483920174 is my tax ID" and "483920174 (passport)"."""
    link = _LINKED_LABEL.match(text, end)
    label = link and _ANY_LABEL.match(text, link.end())
    if not label or not (kind := label.lastgroup) or not _LABEL_ENDS.match(text, label.end()):
        return None
    values = _ID_BEFORE.finditer(text, max(0, end - 40), end)
    value = next((value for value in values if value.end() == end), None)
    if not value or not fits(kind, value[0]) or is_business_number(text, value.start()):
        return None
    return Finding(value.start(), end, _narrowed(kind, value[0]))


def _narrowed(kind: str, value: str) -> str:
    return ID_NUMBER if kind in _US_FORMS and not _US_FORMS[kind].fullmatch(value) else kind


def _trigger(label: str) -> str:
    """Leaves out the "ring" in "string", but not in "userRing"."""
    first = label[0]
    if first.isascii() and first.isalpha():
        return f"(?:[^A-Za-z]{first}|[^A-Z]{first.upper()})(?i){label[1:]}"
    return rf"(?i)[\x00-\xff]{label}"


def rules() -> Iterator[Rule]:
    yield Rule([*map(_trigger, alternatives("|".join(_SOURCES.values())))], _labelled)
    links = _VERBS + _OTHER_LINKS
    yield Rule([f"[0-9A-Z]{link}" for link in links], _labelled_afterwards, streams=False)
