"""API keys, tokens and private keys that their form gives away."""

import re
from collections.abc import Iterator

from stanchion.detect.findings import Finding
from stanchion.detect.pii.scanner import HOLD, Rule, alternatives
from stanchion.detect.pii.types import SECRET

# Each issuer's prefix, and what follows it.
_TOKENS = {
    r"sk-|[sr]k_(?:live|test)_|whsec_|xai-|pplx-|nvapi-|tvly-|pcsk_|lsv2_": r"[\w-]{16,}",
    r"g?sk_|r8_": r"[A-Za-z0-9]{24}[\w-]*",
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
_URL_PASSWORD = re.compile(r"://[!#-&(-.0-9;=@-~]{0,80}:([!#-&(-.0-;=?-~]{1,200})@[\w\[]", re.ASCII)
_CURL_PASSWORD = re.compile(r"""(?:-u|--user) ["']?[\w.@-]{1,64}:([!#-&(-.0-~]{4,200})""", re.ASCII)
_MYSQL_PASSWORD = re.compile(r"""mysql\w{0,6} [^\n|;]{0,60}?(?<= )-p["']?([!#-&(-~]{4,200})""")
_AUTHORIZATION = re.compile(r"(?i:bearer|basic|token) ([\w.~+/-]{12,4000}=*)", re.ASCII)
_HEADER = re.compile(
    r"""(?i:authorization["']?[:=,] ?["']?(?:basic|bearer)) """
    r"(?=[\w.~+/-]{0,80}(?:\d|[a-z][A-Z]\w*[a-z][A-Z]))([\w.~+/-]{6,4000}=*)",
    re.ASCII,
)

# Between its first and last line a key may be indented, quoted, or put together from strings.
_KEY_BLOCK = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"((?:(?:Proc-Type|DEK-Info|Version|Comment):[^\n\"]{0,80}|[A-Za-z0-9+/=\s>]|[\"'](?![,:}\]]))"
    r"{0,7500}+)(-----END [A-Z0-9 ]{0,40}-----)?"
)
_KEY_EDGE = re.compile(r"(?:-----(?:BEGIN|END) [A-Z0-9 ]{0,40})?")
_KEY_LINES = re.compile(r".*[A-Za-z0-9+/]{30}={0,2}(?:\s+[A-Za-z0-9+/]+=+)?", re.DOTALL)

_STAND_IN = re.compile(
    r"\$[{(]|\$[a-z_]+(?:$|->)|%[(s]|%\w+%|[{<\[(]|~?\.{0,2}/[a-z]+/|https?:|os\.environ/"
    r"|(?:my|the|new|old|some|test|fake|dummy|example|user)?[ _-]?(?:pass(?:word|wd)?|pwd|secret)$"
    r"|(?:none|null|true|false|undefined|string|bytes|bool|text|required|optional|hidden|empty)$"
)
_STAND_IN_PART = re.compile(r"\{\w*\}|\*\*\*|\.\.\.|xxxx|your[ _-]|[_-]here$|redacted|placeholder")
_WORDS = re.compile(
    r"(?:[A-Z]?[a-z]{2,}+\d{0,3}+|[A-Z]{2,}+\d{0,3}+|(?:v?\d{1,4}+|\b[a-z])(?![^\W_])|[\W_])++"
)
_SWITCH = re.compile(r"[a-z][A-Z0-9]|[0-9][A-Za-z]")
_DIGIT = re.compile(r"\d")
JUDGED = 80  # characters of a value that are looked at to decide what it is


def is_stand_in(value: str) -> bool:
    """Whether it only marks the place of a secret, as a variable or `<your key>` does."""
    value = value[:JUDGED].lower()
    return bool(_STAND_IN.match(value) or _STAND_IN_PART.search(value))


def is_random(value: str) -> bool:
    """Whether it reads like a generated string rather than like words."""
    value = value[:JUDGED]
    if len(set(value)) < 6 or is_stand_in(value):
        return False
    if not _WORDS.fullmatch(value):
        return len(value) >= 20 or _DIGIT.search(value) is not None
    return _DIGIT.search(value) is not None and len(_SWITCH.findall(value)) >= 4


def _token(text: str, start: int) -> Finding | None:
    match = _TOKEN.match(text, start)
    if not match or len(set(match[0][-16:])) < 3:
        return None
    if is_random(match[0]) or re.search(r"[A-Za-z0-9]{20}|[A-Z0-9]{16}", match[0]):
        return Finding(start, match.end(), SECRET)
    return None


def _captured(trigger: str, pattern: re.Pattern[str], generated: bool) -> Rule:
    def check(text: str, start: int) -> Finding | None:
        match = pattern.match(text, start)
        if not match or is_stand_in(match[1]) or (generated and not is_random(match[1])):
            return None
        return Finding(match.start(1), match.start(1) + (len(match[1].rstrip(".")) or 1), SECRET)

    return Rule(trigger, check)


def _private_key(text: str, start: int) -> Finding | None:
    """A key block, also one that is cut short."""
    block = _KEY_BLOCK.match(text, start)
    if not block or not (lines := _KEY_LINES.match(block[1])):
        return None
    return Finding(start, block.end() if block[2] else block.start(1) + lines.end(), SECRET)


def _hold_private_key(text: str, start: int) -> Finding | None:
    block = _KEY_BLOCK.match(text, start)
    if block and block[2]:
        return Finding(start, block.end(), HOLD)
    edge = _KEY_EDGE.match(text, block.end() if block else start)
    return Finding(start, edge.end(), HOLD) if edge else None


def rules() -> Iterator[Rule]:
    prefixes = alternatives("|".join(_TOKENS))
    yield Rule([rf"[^0-9A-Za-z_-]{prefix}[\w-]{{8}}" for prefix in prefixes], _token)
    yield Rule(r"[\x00-\xff]-----BEGIN ", _private_key)
    yield Rule(r"[\x00-\xff]-----BEGIN ", _hold_private_key)
    yield _captured(r"[a-z0-9]://[^\s/:]*:", _URL_PASSWORD, generated=False)
    yield _captured(r" (?:-u|--user) [^\s:]+:[^\d$]", _CURL_PASSWORD, generated=False)
    yield _captured(r"[^a-z]mysql", _MYSQL_PASSWORD, generated=False)
    yield _captured(r"(?i)[^a-z]authorization", _HEADER, generated=False)
    yield _captured(rf"[/.](?:{_WEBHOOKS})", _WEBHOOK, generated=True)
    yield _captured(
        r"(?i)[^a-z](?:bearer|basic|token) [\w.~+/-]{12}", _AUTHORIZATION, generated=True
    )
