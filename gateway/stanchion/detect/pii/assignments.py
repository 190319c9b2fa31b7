"""Passwords and keys that only their name gives away: in settings, code, URLs and sentences."""

import re
from collections.abc import Iterator

from stanchion.detect.findings import Finding
from stanchion.detect.pii.scanner import HOLD, Rule
from stanchion.detect.pii.secrets import JUDGED, is_random, is_stand_in
from stanchion.detect.pii.types import SECRET

_PASSWORD_WORDS = r"pass(?:word|wd|phrase|code|wort)?|pwd?|pin|cvv|cvc|密码|口令|密碼"
_KEY_WORDS = r"secret|token|key|credentials?|auth|sig|signature|sessionid|密钥|秘钥|令牌"
_BARE = r"[!#-&(-;=-_a-~]"  # printable ASCII but quotes and <
_ASSIGNMENT = re.compile(
    rf"(?P<word>(?P<password>{_PASSWORD_WORDS})|{_KEY_WORDS})(?:[_-]?(?:base|value|\d))?"
    r"""(?:["'\]*]{0,2}(?: ?: ?str)?(?P<sign>[ \t]{0,12}(?::=|=>|=(?!=)|:|>)\*{0,2}[ \t]{0,12})"""
    r"|(?P<prose>(?: (?:for|of|to) [\w .@-]{1,30}?)? (?:is|was|to)(?: now)?:? "
    r"| for [\w .@-]{1,30}: "
    r"|(?:设置|修改|改)?[是为]:? ?| |(?<=[码令钥])))"
    r"""(?:[bru]?(?P<quote>["'`“])(?P<quoted>(?:(?!(?P=quote))[^\n”\u2e80-\uffff]){0,200}+)"""
    rf"(?P<closed>(?P=quote)|”)?|(?P<bare>{_BARE}{{1,{JUDGED}}}))",
    re.IGNORECASE,
)
_REST = re.compile(rf"{_BARE}{{0,4000}}")
_AFTER_VALUE = re.compile(r"[&;,][A-Za-z_-]{2,30}[=:]|;(?:[A-Z][a-z]+)?$")
_CLOSING = ".,;:)]}&"
_CODE = re.compile(
    r"[!*&]?[A-Za-z_]\w*+(?:(?:\??\.|->|::)[A-Za-z_]\w*+)*+[(\[].*"
    r"|[A-Za-z_]\w*+(?:(?:\??\.|->|::)[A-Za-z_]\w*+)++|[A-Za-z]*+(?:_++[A-Za-z]++\d{0,2})++"
)
_NOT_LETTERS = re.compile(r"[\d!@#$%^&*+?~]")
_DESCRIPTION = re.compile(r"(?i:pass(?:w|ph))|^[A-Z]\w* \w+ |^\W| $")
_NAMES_SECRET = re.compile(
    r"(?i)(?:api|access|secret|private|auth|client|app|account|license|master|signing|encryption"
    r"|subscription|service|admin|shared|db|user)[ _-]?$"
)
_SURELY_SECRET = re.compile(r"(?:(?:client|jwt|app|api|session)_?secret|(?:api|secret)_?key)$")
_NAMES_CURSOR = re.compile(
    r"(?i)(?:page|next|continuation|pagination|sync|cursor|idempotency|public|publishable|cache"
    r"|primary|foreign|partition|sort|object)[ _-]?$"
)


def _is_password(match: re.Match[str], value: str, before: str) -> bool:
    word, sign = match["word"].lower(), match["sign"]
    if word in ("pin", "cvv", "cvc"):
        return value.isdigit() and (4 if word == "pin" else 3) <= len(value) <= 8
    if len(value) < 4 or is_stand_in(value) or (word == "pwd" and value[0] == "/"):
        return False
    only_letters = not _NOT_LETTERS.search(value)
    if word in ("pass", "pw") and not before.endswith("_") and (only_letters or not sign):
        return False
    if match["quote"]:
        described = _DESCRIPTION.search(value) or match["prose"] == " "
        return not (only_letters and described) and value.count(" ") < 8
    if _CODE.fullmatch(value.lstrip("*&@$")) and not (
        value[-1].isdigit() and value.replace(".", "_").isidentifier()
    ):
        return False
    if not only_letters:
        return bool(sign) or (len(value) >= 6 and value[0] not in "-*")
    # Letters alone are a password in settings, but a variable in code and a word in a sentence.
    if not value.replace("-", "").isalpha() or "pass" in value.lower() or value[0] == "-":
        return False
    if sign == ": ":
        ends_line = match.string[match.end() : match.end() + 1] in "\r\n"
        return ends_line and value == match["bare"] and value[1:].islower()
    in_settings = match["word"].isupper() or before.endswith((";", "?", "&", "."))
    return before.endswith("--") or (sign == "=" and in_settings)


def _is_key(match: re.Match[str], value: str, before: str) -> bool:
    if len(value) < (8 if match["sign"] else 16) or _NAMES_CURSOR.search(before):
        return False
    if not match["quote"] and (value[0] in "*&@$" or "?." in value):
        return False
    expression = not match["quote"] and _CODE.fullmatch(value)
    if expression and not is_random(value.partition("(")[0]):
        return False
    word = match["word"].lower()
    name = before.lower() + word
    if word in ("key", "sig", "signature", "auth") and not _NAMES_SECRET.search(before):
        mixed = not value.islower() and not value.isupper() and re.search(r"\d", value)
        return len(value) >= 20 and bool(mixed) and "." not in value and is_random(value)
    if is_random(value):
        return "secret" in name or not re.search(r"[()\[\]{}\\|]", value)
    if not match["sign"] or is_stand_in(value):
        return False
    # Made up by a person: with digits, or long and under a name that leaves no doubt.
    literal = match["quote"] or (match["sign"] == "=" and match["word"].isupper())
    spelled = (
        literal and _SURELY_SECRET.search(name) and re.fullmatch(r"[a-z][A-Za-z-]{11,}", value)
    )
    return bool(spelled or re.search(r"[A-Za-z_-]\d\d|\d[!@#]", value))


def _assignment(text: str, start: int) -> Finding | None:
    match = _ASSIGNMENT.match(text, start)
    if not match:
        return None
    before = text[max(0, start - 16) : start]
    in_word = before[-1:].isascii() and before[-1:].isalpha() and match["word"].islower()
    if in_word and len(match["word"]) <= 4 and not _NAMES_SECRET.search(before):
        return None  # monkey, spin, bypass
    if match["sign"] == ":" and re.search(r"://[\w-]*$", before):
        return None  # the user name in a URL
    at = match.start("quoted" if match["quote"] else "bare")
    whole = bool(match["closed"]) or len(match["bare"] or match["quoted"]) < JUDGED
    if match["quote"] and not match["closed"] and whole:
        return None
    if match["quote"] and not match["password"] and not _REST.fullmatch(match["quoted"]):
        return None
    value = match["quoted"] if match["quote"] else _bare_value(match["bare"])
    if not (_is_password if match["password"] else _is_key)(match, value, before):
        return None
    if not whole and (rest := _REST.match(text, at)):
        value = _bare_value(rest[0])
    return Finding(at, at + len(value), SECRET) if value else None


def _bare_value(run: str) -> str:
    following = _AFTER_VALUE.search(run)
    return run[: following.start() if following else None].rstrip(_CLOSING)


def _hold_quoted(text: str, start: int) -> Finding | None:
    match = _ASSIGNMENT.match(text, start)
    if match and match["quote"] and match["password"]:
        return Finding(match.start("quote"), match.end("quoted"), HOLD)
    return None


def _trigger(words: str) -> str:
    """Leaves out "keyword" and "design". A Chinese word needs nothing between it and its value."""
    chinese = "|".join(word for word in words.split("|") if not word.isascii())
    return rf"(?i)[\x00-\xff](?:(?:{words})(?:[^a-z]|base|value)|{chinese})"


def rules() -> Iterator[Rule]:
    yield Rule(_trigger(f"{_PASSWORD_WORDS}|{_KEY_WORDS}"), _assignment)
    yield Rule(_trigger(_PASSWORD_WORDS), _hold_quoted)
