"""Telling a failed tool call from its result, since many clients set no flag for it."""

from collections.abc import Sequence

import regex

_HEAD = 400
_OPENINGS = (
    # LangGraph, LangChain, AutoGen, CrewAI and most hand-written loops
    (
        r"\W{0,3}(?i:error|exception|failed|failure|fatal"
        r"|tool (?:execution |call )?(?:error|failed))"
        r"(?:\W{0,2}[:：]|\Z| (?:executing|invoking|calling|running|code|while|in|to)\b)"
    ),
    r"(?:\w+\.)*\w+(?:Error|Exception)[:(]",
    r"Traceback \(most recent call last\)",
    r"An error occurred while ",  # OpenAI Agents SDK
    r"<tool_use_error>",  # Claude Code
    r"(?:错误|失败|异常|调用失败|执行失败)\s*(?:[:：，,]|\Z)",
    # Only the top level of a JSON object or Python dict: nothing opens before the key.
    (
        r"""\{[^{\[]*?["'](?:"""
        r"""errors?["']:\s*(?!\s|null|None|false|False|0\b|""|''|\[\]|\{\})"""
        r"""|(?:ok|success)["']:\s*[Ff]alse|(?:isError|is_error)["']:\s*[Tt]rue"""
        r"""|status["']:\s*["'](?:error|failed|denied|unknown|pending_action)["'])"""
    ),
)
_OPENING = regex.compile("|".join(_OPENINGS))
_ELSEWHERE = (
    r"(?m)^(?:Exit code:?|Process exited with code) -?[1-9]",  # Claude Code, Codex
    r"Fix the errors and try again\.\s*\Z",  # Pydantic AI
)


class Failures:
    def __init__(self, own_forms: Sequence[str]) -> None:
        self._forms = [regex.compile(form) for form in (*_ELSEWHERE, *own_forms)]

    def failed(self, result: str, flag: bool | None) -> bool:
        head = result[:_HEAD].strip()
        if flag or _OPENING.match(head, concurrent=False):
            return True
        return any(form.search(head, concurrent=False) for form in self._forms)
