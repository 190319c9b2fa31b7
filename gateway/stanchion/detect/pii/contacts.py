"""E-mail, IP and MAC addresses, and phone numbers that need no label."""

import ipaddress
import re
from collections.abc import Iterator

from stanchion.detect.findings import Finding
from stanchion.detect.pii.context import ALONE, BEFORE, is_business_number
from stanchion.detect.pii.labels import EXTENSION, PHONE, fits
from stanchion.detect.pii.scanner import Rule
from stanchion.detect.pii.types import PHONE_NUMBER

_LETTER = "0-9A-Za-z\u00c0-\u024f\u0370-\u052f"
# Matched against reversed text, from the @ towards the start.
_MAILBOX = re.compile(rf"(?:[{_LETTER}_.+%-]|'(?=[A-Za-z])){{0,127}}[{_LETTER}_]")
_DOMAIN = re.compile(
    rf"(?:@|%40)(?:[{_LETTER}-]{{1,63}}\.){{1,8}}([A-Za-z]{{2,24}})(?![0-9A-Za-z_(])"
)
_FILE_ENDING = re.compile(r"png|jpe?g|gif|svg|webp|[jt]s|css|json|txt|py|html|ya?ml|service|socket")
_URL_USER = re.compile(r"://[^\s/?#,]*$")

_PHONE = re.compile(
    rf"{ALONE}(?<![0-9]:)({PHONE}){EXTENSION}(?![0-9A-Za-z_@%]|-[0-9A-Za-z]{{4}}\b)"
)
_PHONE_FORMS = re.compile(
    r"\(?\+ ?[1-9](?:\D{0,2}\d){7,14}"
    r"|(?:(?:00)?1[ .-]?)?(?:\(\d{3}\)[ .-]?\d{3}[ .-]?|\d{3}-\d{3}-|\d{3}\.\d{3}\.)\d{4}"
    r"|(?:1 )?[2-9]\d\d [2-9]\d\d[ -]\d{4}"
    r"|\(\d{2,5}\)[ -]?\d{3,5}[ -]?\d{3,5}"
    r"|(?=0[1-9]\d{0,3}[ ./-]\d\d)0(?:[ ./-]?\d){8,11}|00[1-9]\d{0,2}[ -](?:[ -]?\d){7,12}"
    r"|(?:[78] )?\(\d{2,5}\) ?\d{2,3}(?:[ -]\d\d){2,3}"
    r"|\(0\d{1,4}\) ?\d{5,6}|\(0\d{1,3}\) \d{3} \d{3} \d{3}"
    r"|07[1-9]\d{8}|[6-9]\d{4} \d{5}|[6-9]\d\d(?: \d\d){3}"
    r"|(?:(?:00)?86[ -]?)?1[3-9]\d([ -]?)\d{4}\1\d{4}"
)
_FIRST_PHONE = re.compile(rf"{ALONE}(?:{_PHONE_FORMS.pattern})(?= [\d(])")
_PHONE_AFTER = re.compile(
    r"(?i)[ (-]{1,2}(?:office|fax|mobile|cell|home|work|phone|is my (?:phone|number))\b"
)

_AFTER_NUMBER = re.compile(r"(?<=\d )")

_IPV4 = re.compile(r"(?<![\w][.-])\d{1,3}(?:\.\d{1,3}){3}(?![0-9A-Za-z_]|\.\d)")
_IPV6 = re.compile(r"[0-9A-Fa-f]{4}(?::[0-9A-Fa-f]{0,4}){2,7}(?<!:)(?![0-9A-Za-z_]|:[0-9A-Fa-f:])")
_PUBLIC_RESOLVERS = frozenset({"8.8.8.8", "8.8.4.4", "1.1.1.1", "1.0.0.1", "9.9.9.9"})
_SAYS_IP = re.compile(
    r"(?i)(?<![a-z])(?:ip|host|address|server|ping|client)\w*\W+(?:is |at )?$|://|@"
)
_SAYS_VERSION = re.compile(r"(?i)(?:[=<>~]=|\b(?:v|section|release|kernel|rfc ?\d+,?)|[a-z]/) ?$")
_MAC_SHAPE = r"(?:[0-9A-Fa-f]{2}[:-]){5}[0-9A-Fa-f]{2}"
_MAC = re.compile(rf"(?<![0-9A-Fa-f]{{2}}[:-]){_MAC_SHAPE}(?![:-]?[0-9A-Za-z])")


def _email(text: str, at: int) -> Finding | None:
    before = text[max(0, at - 128) : at]
    domain, mailbox = _DOMAIN.match(text, at), _MAILBOX.match(before[::-1])
    if not domain or not mailbox or _FILE_ENDING.fullmatch(domain[1]) or mailbox[0][::-1] == "git":
        return None
    if "://" in before and _URL_USER.search(before):
        return None
    return Finding(at - mailbox.end(), domain.end(), "EMAIL_ADDRESS")


def _phone(text: str, start: int) -> Finding | None:
    match = _PHONE.match(text, start)
    if match and (_PHONE_FORMS.fullmatch(match[1]) or _PHONE_AFTER.match(text, match.end())):
        value = match[1]
    elif match := _FIRST_PHONE.match(text, start):
        value = match[0]
    else:
        return None
    if value[0].isdigit() and " " in value and _AFTER_NUMBER.match(text, start):
        return None  # somewhere in a row of numbers
    if not fits(PHONE_NUMBER, value) or (value[0] != "+" and is_business_number(text, start)):
        return None
    if re.fullmatch(r"\+\d+\.\d{1,6}|\+\d{4,}\.\d+|\+ ?\d{1,9}", value):
        return None  # a signed quantity
    return Finding(start, match.end(), PHONE_NUMBER)


def _ip_address(text: str, start: int) -> Finding | None:
    match = _IPV4.match(text, start) or _IPV6.match(text, start)
    if not match or match[0] in _PUBLIC_RESOLVERS or match[0].startswith(("0.", "255.")):
        return None
    try:
        address = ipaddress.ip_address(match[0])
    except ValueError:
        return None
    if address.is_loopback or address.is_link_local or address.is_multicast:
        return None
    before = text[max(0, start - 24) : start]
    if address.version == 4 and not _SAYS_IP.search(before):
        parts = address.packed
        like_version = (parts[0] < 10 and max(parts) < 32) or parts[3] == 0
        if like_version or _SAYS_VERSION.search(before):
            return None
    return None if is_business_number(text, start) else Finding(start, match.end(), "IP_ADDRESS")


def _mac_address(text: str, start: int) -> Finding | None:
    match = _MAC.match(text, start)
    if not match or len(set(match[0])) <= 2 or match[0].replace("-", "").isdigit():
        return None
    return Finding(start, match.end(), "MAC_ADDRESS")


def rules() -> Iterator[Rule]:
    yield Rule(r"[^\s](?:@|%40)[0-9A-Za-z\x80-\xff]", _email)
    yield Rule(BEFORE + r"\d{1,3}\.\d{1,3}\.\d{1,3}\.\d", _ip_address)
    yield Rule(r"[^0-9A-Za-z_][0-9A-Fa-f]{4}:[0-9A-Fa-f]{0,4}:", _ip_address)
    yield Rule(BEFORE + _MAC_SHAPE, _mac_address)
    yield Rule(
        BEFORE
        + r"(?:\(?\+ ?[1-9]|\(\d{2,5}\)[ .-]?\d{3}|(?:1[ .-])?\(?\d{2,5}\)?[ ./-]\d{2,4}[ .-]\d\d"
        r"|0\d{1,4}[ /-]\d{5}|(?:86[ -]?)?1[3-9]\d{9}|\d{3}[ -]\d{4}[ (-]"
        r"|07\d{9}|[6-9]\d{4} \d{5}|[78] \(\d{3}\)|\d{7,12}[ (-]{1,2}[A-Za-z])",
        _phone,
    )
