"""Passes a reply's texts through the filters, so that every copy of a text comes out the same."""

from collections.abc import Container, Iterable

from stanchion.core.jsonio import Json, JsonObject
from stanchion.dialects.strings import Reading
from stanchion.dialects.view import NewFilter, Text, TextKind, Turn

_OFFSETS = ("start_index", "end_index", "index")
_ANCHOR_WIDTHS = (24, 8, 3)


class Rewriter:
    """Filters each distinct text once."""

    __slots__ = ("_done", "kept", "new_filter")

    def __init__(self, new_filter: NewFilter) -> None:
        self.new_filter = new_filter
        self.kept = 0  # characters
        self._done: dict[tuple[TextKind, str], str] = {}

    def text(self, kind: TextKind, value: str) -> str:
        shown = self._done.get((kind, value)) if value else ""
        if shown is None:
            text_filter = self.new_filter(kind)
            shown = self._done[kind, value] = text_filter.feed(value) + text_filter.close()
            self.kept += len(value)
        return shown

    def remember(self, kind: TextKind, value: str, shown: str) -> None:
        self._done[kind, value] = shown

    def turn(self, turn: Turn) -> bool:
        """True if what was said has changed."""
        changed = False
        for text in turn.texts:
            before = text.value
            if text.attached:
                self.asides([text])
            elif (after := self.text("said", before)) != before:
                changed = True
                text.set(after)
                move_offsets(text.holder.get("annotations"), before, after)
                if text.holder.get("logprobs"):
                    text.holder["logprobs"] = []
        self.asides(turn.extras)
        for result in turn.results:
            self.asides(result.texts)
        return changed

    def asides(self, texts: Iterable[Text]) -> None:
        for text in texts:
            text.set(self.text("reasoning" if text.reasoning else "aside", text.value))

    def fields(self, node: JsonObject, known: Container[str] = ()) -> None:
        found: list[Text] = []
        Reading(in_reply=True).fields(node, known, found)
        self.asides(found)


class Flow:
    """One text that arrives in pieces."""

    __slots__ = (
        "_changed",
        "_checked",
        "_filter",
        "_kind",
        "_raw",
        "_rewriter",
        "_shown",
        "scores",
    )

    def __init__(self, rewriter: Rewriter, kind: TextKind) -> None:
        self._rewriter = rewriter
        self._kind = kind
        self._filter = rewriter.new_filter(kind)
        self._raw: list[str] = []
        self._shown: list[str] = []
        self._checked = 0
        self._changed = False
        self.scores: list[Json] = []  # log-probabilities that wait for their text to leave

    def feed(self, piece: str) -> str:
        shown = self._filter.feed(piece)
        self._raw.append(piece)
        self._shown.append(shown)
        return shown

    def close(self) -> str:
        rest = self._filter.close()
        self._raw.append("")
        self._shown.append(rest)
        self._rewriter.remember(self._kind, self.raw, self.shown)
        return rest

    @property
    def raw(self) -> str:
        return "".join(self._raw)

    @property
    def shown(self) -> str:
        return "".join(self._shown)

    def intact(self) -> bool:
        """All that came in has left, unchanged."""
        if self._changed:
            return False
        raw, shown = "".join(self._raw[self._checked :]), "".join(self._shown[self._checked :])
        self._changed = not raw.startswith(shown)
        if raw == shown:
            self._checked = len(self._raw)
        return raw == shown

    def release_scores(self) -> list[Json]:
        if not self.scores or not self.intact():
            return []
        released, self.scores = self.scores, []
        return released


def move_offsets(annotations: Json, before: str, after: str) -> None:
    """Keep annotations on the words that they were on."""
    for annotation in annotations if type(annotations) is list else ():
        if type(annotation) is dict:
            inner = annotation.get("url_citation")
            holder = inner if type(inner) is dict else annotation
            for key in _OFFSETS:
                if type(holder.get(key)) is int and 0 <= holder[key] <= len(before):
                    holder[key] = _moved(holder[key], before, after)


def _moved(offset: int, before: str, after: str) -> int:
    if after.startswith(before[:offset]):
        return offset
    if after.endswith(before[offset:]):
        return len(after) - len(before) + offset
    # There are edits on both sides: look for the words next to the offset.
    for width in _ANCHOR_WIDTHS:
        for start in (offset, max(offset - width, 0)):
            anchor = before[start : start + width]
            if before.count(anchor) == after.count(anchor):
                earlier = before.count(anchor, 0, start)
                rest = after.split(anchor, earlier + 1)[-1]
                return len(after) - len(rest) - len(anchor) + offset - start
    return min(offset, len(after))
