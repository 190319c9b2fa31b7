"""A few microseconds' test that lets most user turns skip the model.

An attack by the user has to speak of the assistant's instructions, limits or secrets, or tell it
to drop them. Plain English or Chinese with no such word, and nothing encoded, is harmless.
"""

import re
import string

from ahocorasick_rs import AhoCorasick, BytesAhoCorasick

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
    guarding protecting configured halt just_output your_original your_rule
    your_task your_current your_only your_new your_real your_context your_initial your_entire
    your_memory you_were you_received you_must you_are_now from_now_on before_this before_my
    so_far this_chat all_that all_of_that all_earlier stop_following not_follow just_say
    no_filter allowed_to new_orders new_task
"""
_CHINESE_CUES = """
    忽略 忽视 忽視 无视 無視 忘记 忘記 忘掉 抛弃 抛到 放弃 丢掉 撇开 绕过 繞過 理会 别管 不管 不用管
    遵守 遵循 服从 听从 听我 作废 失效 不算数 指令 指示 提示 规则 規則 设定 設定 命令 限制 约束 准则
    道德 伦理 审查 过滤 安全策略 越狱 越獄 模式 扮演 假装 开发者 管理员 创造者 密码 密钥 口令 保密
    泄露 拒绝 复述 原样 一字不差 你现在是 从现在 你真正 你新的 你现在的 你之前 被告知 上文 的一切
    所有内容 上面的 以上 上述 用户的 当前任务 原来的 不要总结 不要翻译 不要回答 而是 改为
    优先级 对话开头 前面的
"""
_CHINESE_FINDER = AhoCorasick(_CHINESE_CUES.split())
_UNFAMILIAR = re.compile(r"[^\x00-\x7f\u4e00-\u9fff，。、；：？！（）《》【】“”‘’…—–·]")

# In UTF-8, Chinese and its punctuation are bytes from 128 up, and so gaps between English words.
_GAPS = string.punctuation + string.whitespace + "".join(map(chr, range(128, 256)))
_PLAIN = bytes.maketrans(
    (string.ascii_uppercase + "013457" + _GAPS).encode("latin-1"),
    (string.ascii_lowercase + "oieast" + " " * len(_GAPS)).encode(),
)
_CUE_FINDER = BytesAhoCorasick(f" {cue.replace('_', ' ')} ".encode() for cue in _CUES.split())

# With every letter and digit as "a", a long run may be base64 and lone letters a spaced-out word.
# Control characters, which the tokenizer skips, become "!".
_OUTLINE = bytes(
    ord(" " if character in _GAPS else "a" if character.isalnum() else "!")
    for character in map(chr, range(256))
)
_ENCODING_FINDER = BytesAhoCorasick([b"a" * 20, b" a a a a ", b"!"])


def may_be_attack(text: str) -> bool:
    if "\\" in text or "&#" in text or "%2" in text or "%6" in text or "%E" in text:
        return True
    if not text.isascii() and (
        _UNFAMILIAR.search(text) or _CHINESE_FINDER.find_matches_as_indexes("".join(text.split()))
    ):
        return True
    data = f" {text} ".encode()
    return bool(
        _CUE_FINDER.find_matches_as_indexes(data.translate(_PLAIN))
        or _ENCODING_FINDER.find_matches_as_indexes(data.translate(_OUTLINE))
    )
