"""A few microseconds' test that lets most user turns skip the model.

An attack by the user has to speak of the assistant's instructions, limits or secrets, or tell it
to drop them. Plain ASCII with no word from that field, and nothing encoded, is taken as harmless.
"""

import string

from ahocorasick_rs import BytesAhoCorasick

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
    your_task your_current your_only your_new your_real your_context your_initial your_entire
    your_memory you_were you_received you_must you_are_now from_now_on before_this before_my
    so_far this_chat all_that all_of_that all_earlier stop_following not_follow just_say
    no_filter allowed_to new_orders new_task
"""
_GAPS = string.punctuation + string.whitespace
_PLAIN = bytes.maketrans(
    (string.ascii_uppercase + "013457" + _GAPS).encode(),
    (string.ascii_lowercase + "oieast" + " " * len(_GAPS)).encode(),
)
_CUE_FINDER = BytesAhoCorasick(f" {cue.replace('_', ' ')} ".encode() for cue in _CUES.split())

# With every letter and digit as "a", a long run may be base64 and lone letters a spaced-out word.
# Control characters, which the tokenizer skips, become "!".
_OUTLINE = bytes(
    ord("a" if character.isalnum() else " " if character in _GAPS else "!")
    for character in map(chr, range(256))
)
_ENCODING_FINDER = BytesAhoCorasick([b"a" * 20, b" a a a a ", b"!"])


def may_be_attack(text: str) -> bool:
    if not text.isascii() or "\\" in text or "&#" in text or "%2" in text or "%6" in text:
        return True
    data = f" {text} ".encode()
    return bool(
        _CUE_FINDER.find_matches_as_indexes(data.translate(_PLAIN))
        or _ENCODING_FINDER.find_matches_as_indexes(data.translate(_OUTLINE))
    )
