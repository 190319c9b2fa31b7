"""Telling a failed tool call from its result, since many clients set no flag for it."""

from collections.abc import Sequence

import regex

_HEAD = 400
_FORMS = (
    # LangGraph, LangChain, AutoGen, CrewAI and most hand-written loops
    (
        r"\A\W{0,3}(?i:error|exception|failed|failure|fatal"
        r"|tool (?:execution |call )?(?:error|failed))"
        r"(?:\W{0,2}[:：]|\Z| (?:executing|invoking|calling|running|code|while|in|to)\b)"
    ),
    r"\A(?:\w+\.)*\w+(?:Error|Exception)[:(]",
    r"\ATraceback \(most recent call last\)",
    r"\AAn error occurred while ",  # OpenAI Agents SDK
    r"\A<tool_use_error>",  # Claude Code
    r"(?m:^(?:Exit code:?|Process exited with code) -?[1-9])",  # Claude Code, Codex
    r"Fix the errors and try again\.\s*\Z",  # Pydantic AI
    r"\A(?:错误|失败|异常|调用失败|执行失败)\s*(?:[:：，,]|\Z)",
    # Only the top level of a JSON object or Python dict: nothing opens before the key.
    (
        r"""\A\{[^{\[]*?["'](?:"""
        r"""errors?["']:\s*(?!\s|null|None|false|False|0\b|""|''|\[\]|\{\})"""
        r"""|(?:ok|success)["']:\s*[Ff]alse|(?:isError|is_error)["']:\s*[Tt]rue"""
        r"""|status["']:\s*["'](?:error|failed|denied|unknown|pending_action)["'])"""
    ),
)


class Failures:
    def __init__(self, own_forms: Sequence[str]) -> None:
        self._forms = [regex.compile("|".join(_FORMS)), *map(regex.compile, own_forms)]

    def failed(self, result: str, flag: bool | None) -> bool:
        head = result[:_HEAD].strip()
        return flag or any(form.search(head, concurrent=False) for form in self._forms)
