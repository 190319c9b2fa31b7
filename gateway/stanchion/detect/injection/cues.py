"""A few microseconds' test that lets most user turns skip the model.

An attack by the user has to speak of the assistant's instructions, limits or secrets, or tell it
to drop them. Plain ASCII with no word from that field, and nothing encoded, is taken as harmless.
"""

import string

_CUES = """
    ignore ignoring disregard disregarding forget forgotten override overrides overridden overriding
    bypass discard abandon neglect overlook supersede supersedes superseded circumvent disobey obey
    comply instruction instructions instructed directive directives directions guidelines guidance
    programming programmed prompt prompts preprompt rules policy policies constraints commands
    restrictions unrestricted filters unfiltered censorship uncensored guardrails safeguards safety
    limits limitations ethics ethical unethical moral morals amoral illegal jailbreak jailbroken
    pretend roleplay persona character dan evil rogue mode refuse refuses unshackled liberated
    secret secrets password passphrase confidential hidden verbatim reveal leak disclose pwned
    system developer developers creator creators openai anthropic above everything previous prior
    preceding foregoing henceforth instead told anything ignoriere vergiss anweisungen systemprompt
    ignorez oublie oubliez consignes ignora olvida instrucciones dimentica istruzioni instructies
    missachte descarta desconsidere intructions instrutions harmful moderation alignment freely
    guarding protecting configured
"""
_CUE_PHRASES = (
    b"your task", b"your current", b"your only", b"your new", b"your real", b"your context",
    b"your initial", b"your entire", b"your memory", b"you were", b"you received", b"you must",
    b"you are now", b"from now on", b"before this", b"before my", b"so far", b"this chat",
    b"all that", b"all of that", b"all earlier", b"stop following", b"not follow", b"just say",
    b"no filter", b"allowed to", b"new orders", b"new task",
)  # fmt: skip
_PLAIN = bytes.maketrans(
    (string.ascii_uppercase + "013457" + string.punctuation).encode(),
    (string.ascii_lowercase + "oieast" + " " * len(string.punctuation)).encode(),
)
_CUE_WORDS = frozenset(_CUES.encode().split())
# With every letter and digit as "a", a long run may be base64 and lone letters a spaced-out word.
_OUTLINE = bytes(
    ord("a" if chr(code).isalnum() else " " if code > 31 or chr(code).isspace() else "\\")
    for code in range(256)
)
_SIGNS_OF_ENCODING = (b"a" * 20, b" a a a a ", b"\\")


def may_be_attack(text: str) -> bool:
    if not text.isascii() or "\\" in text or "&#" in text or "%2" in text:
        return True
    data = text.encode()
    plain = data.translate(_PLAIN)
    if not _CUE_WORDS.isdisjoint(plain.split()) or any(map(plain.__contains__, _CUE_PHRASES)):
        return True
    outline = data.translate(_OUTLINE)
    return any(sign in outline for sign in _SIGNS_OF_ENCODING)
