"""Finds the strings that people and models wrote, also in fields that no dialect knows."""

import re
from collections.abc import Container, Iterator
from typing import Any

from msgspec import Struct

from stanchion.core.jsonio import MAX_DEPTH, Json, JsonObject, too_deep
from stanchion.dialects.shapes import check_depth, objects_in, string_in
from stanchion.dialects.view import Text, Turn

# Fields that hold ids and settings. A value with a space or an @ is neither, and is read.
_LABELS = frozenset(
    """
    type role id object model status phase channel index execution finish_reason stop_reason
    native_finish_reason call_id tool_call_id tool_use_id item_id file_id file_ids video_id tool_id
    container_id caller_id approval_request_id response_id previous_response_id skill_id
    previous_message_id comparison_response_id continuation_id system_fingerprint fingerprint
    obfuscation conversation container tool_name toolset_name server_name server_label
    mcp_server_name namespace created_by media_type format detail ttl mode effort summary display
    include modalities voice verbosity reasoning_effort service_tier speed truncation inference_geo
    fallback_credit_token
    prompt_cache_retention encoding_format tool_choice function_call error_code retrieved_at
    """.split()  # noqa: SIM905
)
# The keys in these are their writer's own. SDKs add the `parsed` ones to replies that they resend.
_FREE_FORM = frozenset(
    ("metadata", "attributes", "input", "arguments", "parsed", "parsed_arguments", "parsed_output")
)
_OPAQUE = ("logprobs", "resumption", "fallback_credit_token")
_SEALED = re.compile("signatures?$|^encrypted_", re.IGNORECASE).search
_BASE64 = re.compile(r"data:[\w/+.;=-]{0,99};base64,[\w+/=\n-]*|[A-Za-z0-9+/]{256,}=*").fullmatch

_MEDIA = {
    **dict.fromkeys(("image", "image_url", "input_image", "computer_screenshot"), "image"),
    **dict.fromkeys(("audio", "audio_url", "input_audio", "output_audio"), "audio"),
    **dict.fromkeys(("video", "video_url", "input_video"), "video"),
    **dict.fromkeys(("file", "input_file", "container_upload", "document"), "file"),
}
_PAYLOADS = frozenset(
    ("data", "url", "image_url", "audio_url", "video_url", "file_url", "file_data", "image")
)
_REASONING = frozenset(("thinking", "redacted_thinking", "reasoning.text", "reasoning.encrypted"))
_SAID = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}
_DOCUMENTS = ("document", "search_result")


def is_label(key: str, value: str) -> bool:
    return key in _LABELS and " " not in value and "@" not in value


class Met(Struct, gc=False):
    """How much a reading had met at some point."""

    uninspected: int
    continues: int
    references: int
    compacted: bool
    ties: int


class Reading:
    """One pass over a request or a reply, and what it met besides texts."""

    __slots__ = (
        "before",
        "compacted",
        "continues",
        "in_reply",
        "references",
        "scored",
        "uninspected",
    )

    def __init__(self, in_reply: bool = False) -> None:
        self.in_reply = in_reply
        self.compacted = False
        self.uninspected: list[str] = []
        self.continues: list[str] = []
        self.scored: list[tuple[Text, str]] = []  # texts that log-probabilities repeat
        # A tool's name, a block that refers to it, and the list that holds the block.
        self.references: list[tuple[str, JsonObject, list[JsonObject]]] = []
        self.before: dict[int, Met] = {}  # by item

    def turns(self, items: list[JsonObject], first: int = 0) -> list[Turn]:
        """`first` is the place of the first item in its history."""
        raise NotImplementedError

    def ties(self) -> int:
        """How many things were read that other items need, or that an edit elsewhere changes."""
        return len(self.scored)

    def placed(self, items: list[JsonObject], first: int) -> Iterator[tuple[int, JsonObject]]:
        """Numbers the items, and notes what had been met before each."""
        for at, item in enumerate(items, first):
            met = len(self.uninspected), len(self.continues), len(self.references)
            self.before[at] = Met(*met, self.compacted, self.ties())
            yield at, item

    def content(self, holder: JsonObject, key: str, texts: list[Text], extras: list[Text]) -> None:
        """A string, or a list of parts."""
        value = holder.get(key)
        if type(value) is str:
            texts.append(Text(holder, key, value))
        elif value is not None:
            for part in objects_in(holder, key):
                self.part(part, string_in(part, "type"), texts, extras)

    def part(self, part: JsonObject, kind: str, texts: list[Text], extras: list[Text]) -> None:
        key = _SAID.get(kind)
        if key is None:
            self.node(part, texts if kind in _DOCUMENTS else extras, kind not in _REASONING)
            return
        text = Text(part, key, string_in(part, key))
        texts.append(text)
        if len(part) > 2 or key not in part:
            self.fields(part, ("type", key), extras)
            if part.get("logprobs"):
                self.scored.append((text, text.value))

    def fields(
        self,
        node: JsonObject,
        known: Container[str],
        out: list[Text],
        attached: bool = False,
        depth: int = 1,
        in_media: bool = False,
    ) -> None:
        """The strings under every key of an object but the known ones."""
        for key, value in node.items():
            if key in known or not value:
                continue
            if type(value) is str:
                if key not in _LABELS or " " in value or "@" in value:
                    self._string(node, key, key, out, attached, in_media)
            elif key in _FREE_FORM:
                every_string(node, key, out, attached, depth + 1)
            elif key in _OPAQUE:
                check_depth(value, depth + 1)
            elif type(value) is dict:
                self.node(value, out, attached, depth + 1, in_media)
            elif type(value) is list:
                if key == "file_ids":
                    self.uninspected.append("file")
                self._list(value, key, out, attached, depth + 1, in_media)

    def node(
        self,
        node: JsonObject,
        out: list[Text],
        attached: bool = False,
        depth: int = 1,
        in_media: bool = False,
    ) -> None:
        if depth > MAX_DEPTH:
            raise too_deep()
        kind = node.get("type")
        known: tuple[str, ...] = ()
        if type(kind) is str:
            if kind in _MEDIA and not in_media and not _is_plain_document(node):
                self.uninspected.append(_MEDIA[kind])
                in_media = True
            elif kind in _REASONING and (self.in_reply or node.get("signature") or "data" in node):
                # In a stream the signature comes last, so a reply's is taken to be signed.
                known = ("thinking", "text", "data")
                check_depth(node, depth)
        self.fields(node, known, out, attached, depth, in_media)

    def _list(
        self,
        values: list[Json],
        name: str,
        out: list[Text],
        attached: bool,
        depth: int,
        media: bool,
    ) -> None:
        if depth > MAX_DEPTH:
            raise too_deep()
        for index, value in enumerate(values):
            if type(value) is dict:
                self.node(value, out, attached, depth + 1, media)
            elif type(value) is list:
                self._list(value, name, out, attached, depth + 1, media)
            elif type(value) is str and value and not is_label(name, value):
                self._string(values, index, name, out, attached, media)

    def _string(
        self, holder: Any, key: str | int, name: str, out: list[Text], attached: bool, media: bool
    ) -> None:
        value = holder[key]
        if (media and name in _PAYLOADS) or (_SEALED(name) and " " not in value):
            return
        if _BASE64(value):
            self.uninspected.append("file")
        else:
            out.append(Text(holder, key, value, attached))


def _is_plain_document(node: JsonObject) -> bool:
    source = node.get("source")
    return type(source) is dict and source.get("type") in ("text", "content")


def every_string(
    holder: Any, key: str | int, out: list[Text], attached: bool = False, depth: int = 1
) -> None:
    """For data whose keys are its writer's own, so that `id` or `type` may hold anything."""
    value = holder[key]
    if type(value) is str:
        out.append(Text(holder, key, value, attached))
    elif type(value) is dict or type(value) is list:
        if depth > MAX_DEPTH:
            raise too_deep()
        for child in value if type(value) is dict else range(len(value)):
            every_string(value, child, out, attached, depth + 1)
