"""API keys, tokens, private keys and passwords."""

import re
from collections.abc import Iterator

from stanchion.detect.findings import Finding
from stanchion.detect.pii.scanner import UNFINISHED, Rule
from stanchion.detect.pii.types import SECRET

# Each issuer's prefix, and what follows it.
_TOKENS = {
    r"sk-|sk_|rk_(?:live|test)_|whsec_|gsk_|xai-|pplx-|r8_|nvapi-|tvly-|pcsk_|lsv2_": r"[\w-]{16,}",
    r"gh[pousr]_|github_pat_|gl(?:pat|dt|rt|ptt)-|npm_|pypi-|dckr_pat_|hf_": r"[\w-]{20,}",
    r"shp(?:at|ss|ca|pa)_|do[opr]_v1_|lin_api_|ntn_|sq0(?:atp|csp)-|glsa_|sbp_": r"[\w-]{20,}",
    r"GOCSPX-|ATATT|PMAK-|NRAK-|sntrys_|AGE-SECRET-KEY-|xkeysib-": r"[\w=-]{20,}",
    r"xox[abeoprs]-|xapp-": r"[\w-]{10,}",
    r"ya29\.|hv[sb]\.|dp\.pt\.|SG\.": r"[\w-]{20,}(?:\.[\w-]+)*",
    r"AKIA|ASIA|ABIA|ACCA": r"[A-Z0-9]{16}\b",
    r"AIza": r"[\w-]{30,}",
    r"LTAI|AKID": r"[A-Za-z0-9]{12,}",
    r"dapi|key-|SK": r"[0-9a-f]{32}\b",
    r"eyJ": r"[\w-]{8,}+\.[\w-]{8,}+(?:\.[\w-]+){0,3}",
    r"\d{8,10}:AA": r"[\w-]{30,}",
}
_TOKEN = re.compile("|".join(f"(?:{a}){b}" for a, b in _TOKENS.items()), re.ASCII)
_WEBHOOKS = r"hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/"
_WEBHOOK = re.compile(rf"(?:{_WEBHOOKS})([\w/-]{{20,}})", re.ASCII)
_URL_PASSWORD = re.compile(
    r"://[!#-&(-.0-9;=@-~]{0,80}:((?:(?![\"'/<>])[!-~]){1,200})@[\w\[]", re.ASCII
)
_CURL_PASSWORD = re.compile(
    r"""(?:-u|--user) ["']?[\w.@-]{1,64}:((?:(?!["'/])[!-~]){4,200})""", re.ASCII
)
_AUTHORIZATION = re.compile(r"(?i:bearer|basic|token) ([\w.~+/-]{12,}=*)", re.ASCII)

_KEY_BLOCK = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"((?:[A-Z][A-Za-z-]{3,12}: [^\n\"]{0,80}|[A-Za-z0-9+/=\s]|[\"'](?![,:}\]])|>|-(?!----)){0,7500}+)"
    r"(-----END [A-Z0-9 ]{0,40}-----)?"
)
_KEY_EDGE = re.compile(r"(?:-----(?:BEGIN|END) [A-Z0-9 ]{0,40})?\Z")
_KEY_LINES = re.compile(r".*[A-Za-z0-9+/]{30}={0,2}(?:\s+[A-Za-z0-9+/]+=+)?", re.DOTALL)

_PASSWORD_WORDS = r"pass(?:word|wd|phrase|code|wort)?|pwd|pin|cvv|cvc|密码|口令|密碼"
_KEY_WORDS = r"secret|token|key|credentials?|auth|sig|signature|sessionid|密钥|秘钥|令牌"
_ASSIGNMENT = re.compile(
    rf"(?:(?P<password>{_PASSWORD_WORDS})|{_KEY_WORDS})(?:[_-]?(?:base|value|\d))?"
    r"""(?:["'\]*]{0,2}(?: ?: ?str)?(?P<sign>[ \t]{0,12}(?::=|=>|=(?!=)|:|>)\*{0,2}[ \t]{0,12})"""
    r"|(?P<prose>(?: (?:for|of|to) [\w .@-]{1,30}?)? (?:is|was|to)(?: now)?:? |(?:设置|修改|改)?[是为]:? ?| |(?<=[码令钥])))"
    r"""(?:[bru]?(?P<quote>["'`“])(?P<quoted>(?:(?!(?P=quote))[^\n”\u2e80-\uffff]){0,400}+)"""
    r"""(?P<closed>(?P=quote)|”)?|(?P<bare>(?:(?!["'`<])[!-~]){1,2000}))""",
    re.IGNORECASE,
)
_NEXT_PARAMETER = re.compile(r"[&;,](?:[A-Za-z_ -]{2,30}[=:]|$).*|[.,;:)\]}]+$")
_STAND_IN = re.compile(
    r"(?i)^(?:\$[{(]|\$[A-Z_]+$|%[(s]|%\w+%|[{<\[(]|~?\.{0,2}/[a-z]+/|https?:)|\{\w*\}|\*\*\*|\.\.\.|xxxx"
    r"|^(?:your|my|the|new|old|some|test|fake|dummy|example|sample|user)?[ _-]?(?:pass(?:word|wd)?|pwd|secret)$"
    r"|your[ _-]|[_-]here$|redacted|placeholder|^(?:none|null|nil|true|false|undefined|str|string|bytes"
    r"|int|bool|any|text|required|optional|hidden|empty|yes|env|os\.environ/.*)$"
)
_CODE = re.compile(
    r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*[(\[].*|[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+|[A-Za-z]*(?:_[A-Za-z]+\d{0,2})+"
)
_WORDS = re.compile(r"(?:[A-Z]?[a-z]{2,}+\d{0,3}+|[A-Z]{2,}+\d{0,3}+|v?\d{1,4}+(?!\w)|[\W_])+")
_NAMES_SECRET = re.compile(
    r"(?i)(?:api|access|secret|private|auth|client|app|account|license|master|signing|encryption"
    r"|subscription|service|admin|shared)[ _-]?$"
)
_NAMES_CURSOR = re.compile(
    r"(?i)(?:page|next|continuation|pagination|sync|cursor|idempotency|public|publishable|cache"
    r"|primary|foreign|partition|sort|object|by|com)[ _-]?$"
)


def _is_random(value: str) -> bool:
    """Whether it reads like a generated string rather than like words."""
    if len(set(value)) < 6 or _STAND_IN.search(value):
        return False
    has_digit = any(map(str.isdigit, value))
    if not _WORDS.fullmatch(value):
        return has_digit or len(value) >= 20
    return has_digit and len(re.findall(r"[a-z][A-Z0-9]|[0-9][A-Za-z]", value)) >= 4


def _token(text: str, start: int) -> Finding | None:
    match = _TOKEN.match(text, start)
    if not match or not (_is_random(match[0]) or re.search(r"[A-Za-z0-9]{20}", match[0])):
        return None
    return None if len(set(match[0][-16:])) < 3 else Finding(start, match.end(), SECRET)


def _captured(trigger: str, pattern: re.Pattern[str], generated: bool) -> Rule:
    def check(text: str, start: int) -> Finding | None:
        match = pattern.match(text, start)
        if not match or _STAND_IN.search(match[1]) or (generated and not _is_random(match[1])):
            return None
        return Finding(match.start(1), match.start(1) + len(match[1].rstrip(".")), SECRET)

    return Rule(trigger, check)


def _private_key(text: str, start: int) -> Finding | None:
    """A key block, also one that is cut short."""
    block = _KEY_BLOCK.match(text, start)
    if not block or not (lines := _KEY_LINES.match(block[1])):
        return None
    return Finding(start, block.end() if block[2] else block.start(1) + lines.end(), SECRET)


def _unfinished_key(text: str, start: int) -> Finding | None:
    block = _KEY_BLOCK.match(text, start)
    if (block and block[2]) or not _KEY_EDGE.match(text, block.end() if block else start):
        return None
    return Finding(start, start, UNFINISHED)


def _is_password(match: re.Match[str], value: str, before: str) -> bool:
    word = match["password"].lower()
    if word in ("pin", "cvv", "cvc"):
        return value.isdigit() and 3 <= len(value) <= 8 and (word != "pin" or len(value) > 3)
    if len(value) < 4 or _STAND_IN.search(value) or (word == "pwd" and value[0] == "/"):
        return False
    plain_words = not re.search(r"[\d!@#$%^&*+?~]", value)
    if word == "pass" and not before.endswith("_") and (plain_words or match["sign"] is None):
        return False
    if match["quote"]:
        describes = re.search(r"(?i)pass(?:w|ph)|^[A-Z]\w* \w+ |^\W", value) or value[-1] == " "
        return not (plain_words and (describes or match["prose"] == " ")) and value.count(" ") < 8
    if _CODE.fullmatch(value) and not (value[-1].isdigit() and "(" not in value):
        return False
    if not plain_words:
        return match["sign"] is not None or (len(value) >= 6 and value[0] != "-")
    # Letters alone are a password in settings files, and a variable's name in code.
    sign, after = match["sign"], match.string[match.end() : match.end() + 1]
    if sign is None or not value.isalpha() or "pass" in value.lower():
        return before.endswith("--") and value.islower() and "pass" not in value
    in_settings = match["password"].isupper() or before.endswith((";", "--", "?", "&", "."))
    return (sign == "=" and in_settings) or (
        sign == ": " and value == match["bare"] and value.islower() and after in "\r\n"
    )


def _is_key(match: re.Match[str], value: str, before: str) -> bool:
    if " " in value or _NAMES_CURSOR.search(before):
        return False
    if not match["quote"] and _CODE.fullmatch(value) and not _is_random(value.partition("(")[0]):
        return False
    word = match[0][:5].lower()
    if word.startswith(("key", "sig", "auth")) and not _NAMES_SECRET.search(before):
        mixed = value != value.lower() and value != value.upper() and re.search(r"\d", value)
        return len(value) >= 20 and bool(mixed) and _is_random(value) and "." not in value
    if len(value) >= (8 if match["sign"] else 16) and _is_random(value):
        return not re.search(r"[()\[\]{}\\|]", value) or word == "secre"
    chosen = len(value) >= 8 and re.search(r"[A-Za-z].*\d\d|\d.*[!@#]", value)
    return bool(match["sign"] and chosen and not _STAND_IN.search(value))


def _assignment(text: str, start: int) -> Finding | None:
    match = _ASSIGNMENT.match(text, start)
    if not match:
        return None
    before = text[max(0, start - 16) : start]
    if before[-1:].isalpha() and text[start : start + 3] in ("pin", "sig", "key", "pwd"):
        if not _NAMES_SECRET.search(before):
            return None
    if match["quote"]:
        at, value = match.start("quoted"), match["quoted"]
        if not match["closed"]:
            unfinished = match["password"] and match.end() == len(text)
            return Finding(at, at, UNFINISHED) if unfinished else None
    else:
        at, value = match.start("bare"), _NEXT_PARAMETER.sub("", match["bare"])
    accepted = (_is_password if match["password"] else _is_key)(match, value, before)
    return Finding(at, at + len(value), SECRET) if accepted else None


def rules() -> Iterator[Rule]:
    yield Rule(rf"[^0-9A-Za-z_-](?:{'|'.join(_TOKENS)})[\w-]{{8}}", _token)
    yield Rule(r"[\x00-\xff]-----BEGIN ", _private_key)
    yield Rule(r"[\x00-\xff]-----BEGIN ", _unfinished_key)
    yield _captured(r"[a-z0-9]://[^\s/:]*:", _URL_PASSWORD, generated=False)
    yield _captured(r" (?:-u|--user) [^\s:]+:[^\d$]", _CURL_PASSWORD, generated=False)
    yield _captured(rf"[/.](?:{_WEBHOOKS})", _WEBHOOK, generated=True)
    yield _captured(
        r"(?i)[^a-z](?:bearer|basic|token) [\w.~+/-]{12}", _AUTHORIZATION, generated=True
    )
    yield Rule(rf"(?i)[\x00-\xff](?:{_PASSWORD_WORDS}|{_KEY_WORDS})", _assignment)
