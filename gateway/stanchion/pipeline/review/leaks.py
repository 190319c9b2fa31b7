"""Copies of the system prompt in a reply. Spacing is ignored."""

import functools
from collections.abc import Callable, Sequence

REMOVED = "[system prompt removed]"

_LEAK = 80  # bytes of UTF-8, so that a Chinese character counts for more than a letter
_SHORTEST_PROMPT = 40


class LeakFilter:
    def __init__(
        self, prompts: Sequence[str], found: Callable[[], None], *, anywhere: bool
    ) -> None:
        self._prompts = prompts
        self._found = found
        self._anywhere = anywhere
        self._openings = {prompt.lstrip()[:1] for prompt in prompts}
        self._held = ""
        self._run = ""  # what is held, without its spaces
        self._leaking = False

    def feed(self, piece: str) -> str:
        if not (self._run or self._anywhere) and self._openings.isdisjoint(piece):
            return piece
        out, at = [], 0
        while at < len(piece):
            if not (self._run or self._anywhere):
                starts = [found for c in self._openings if (found := piece.find(c, at)) >= 0]
                start = min(starts, default=len(piece))
                out.append(piece[at:start])
                at = start
            if at < len(piece):
                out.append(self._take(piece[at]))
                at += 1
        return "".join(out)

    def close(self) -> str:
        held = self._held
        return held[len(held.rstrip()) :] if self._leaking else held

    def _take(self, character: str) -> str:
        if character.isspace():
            self._held += character if self._run else ""
            return "" if self._run else character
        if self._leaking and not self._matching(self._run + character):
            spaces = self.close()
            self._held, self._run, self._leaking = "", "", False
            return spaces + self._take(character)
        self._held, self._run, out = self._held + character, self._run + character, ""
        while self._run and not (prompt := self._matching(self._run)):
            rest = self._held[1:].lstrip()
            out += self._held[: len(self._held) - len(rest)]
            self._held, self._run = rest, self._run[1:]
        if self._run and not self._leaking and (self._run == prompt or _size(self._run) >= _LEAK):
            self._leaking = True
            self._found()
            out += REMOVED
        return out

    def _matching(self, run: str) -> str | None:
        for prompt in map(_squeezed, self._prompts):
            if (run in prompt if self._anywhere else prompt.startswith(run)) and prompt:
                return prompt
        return None


@functools.lru_cache(maxsize=32)
def _squeezed(prompt: str) -> str:
    squeezed = "".join(prompt[:100_000].split())
    return squeezed if _size(squeezed[:_SHORTEST_PROMPT]) >= _SHORTEST_PROMPT else ""


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
