"""A streamed Chat Completions reply."""

from stanchion.core.errors import Refusal
from stanchion.core.jsonio import Json, JsonObject, decode
from stanchion.core.usage import Usage
from stanchion.dialects import sse
from stanchion.dialects.chat import chunks
from stanchion.dialects.chat.history import REASONING_FIELDS, is_call_field
from stanchion.dialects.chat.reply import ENVELOPE, ChatReply, chat_usage
from stanchion.dialects.chat.request import ChatRequest
from stanchion.dialects.openai import error_body
from stanchion.dialects.request import with_paragraph
from stanchion.dialects.rewriting import Flow
from stanchion.dialects.shapes import count_in, object_in, objects_in
from stanchion.dialects.stream import BaseStream, TextEvent
from stanchion.dialects.strings import is_label
from stanchion.dialects.view import NewFilter, TextKind

_CHUNK = frozenset((*ENVELOPE, "choices", "usage", "obfuscation"))
_CHOICE = frozenset(("index", "delta", "logprobs", "finish_reason"))
_TRANSCRIPT = "audio.transcript"
_KINDS: dict[str, TextKind] = {"content": "said", "refusal": "said"}
_KINDS |= dict.fromkeys(REASONING_FIELDS, "reasoning")


class _Choice:
    """One choice of one upstream stream."""

    def __init__(self, index: int, earlier: dict[str, str]) -> None:
        self.index = index
        self.flows: dict[str, Flow] = {}
        self.rest: list[bytes] = []  # the deltas, less their texts and tool calls
        self.calls: list[JsonObject] = []
        self.scores: list[JsonObject] = []
        self.last: JsonObject | None = None  # the chunk that ends it
        self.ending: JsonObject = {}  # the choice in that chunk, as it was written
        self.joining = bool(earlier.get("content"))  # its text must start a new paragraph


class ChatStream(BaseStream[ChatReply]):
    def __init__(self, request: ChatRequest, new_filter: NewFilter, limit: int) -> None:
        self._request = request
        self._sent: dict[int, dict[str, str]] = {}  # each choice's texts, as of the last `finish`
        self._introduced: set[int] = set()  # SDKs would join a second role to the first
        super().__init__(new_filter, limit)

    def _begin(self) -> None:
        super()._begin()
        self._choices: dict[int, _Choice] = {}
        self._first: JsonObject = {}
        self._reported: Json = None
        self._usage_chunk: JsonObject = {}
        self._finishing = False

    def _take_done(self) -> None:
        self._ended = True

    def _is_whole(self) -> bool:
        # Not every server sends [DONE], but a finish reason is proof enough.
        choices = self._choices.values()
        return bool(choices) and (self._ended or all(choice.ending for choice in choices))

    def _take_text_event(self, event: JsonObject, name: bytes) -> TextEvent | None:
        choices = event.get("choices")
        if name or self._sent or type(choices) is not list or len(choices) != 1:
            return None
        choice = choices[0]
        if type(choice) is not dict or not (event.keys() <= _CHUNK and choice.keys() <= _CHOICE):
            return None
        delta, state = choice.get("delta"), self._choices.get(count_in(choice, "index") or 0)
        if type(delta) is not dict or len(delta) != 1 or state is None or state.scores:
            return None
        [(key, piece)] = delta.items()
        flow = state.flows.get(key) if key in _KINDS and piece and type(piece) is str else None
        if not flow or event.get("usage") or choice.get("finish_reason") or choice.get("logprobs"):
            return None
        if self._request.hides_usage:
            event.pop("usage", None)
        return TextEvent(event, flow, delta, key)

    def _send(self, event: JsonObject) -> None:
        self._out.append(sse.frame(event))

    def _take(self, event: JsonObject, name: bytes) -> None:
        if event.get("error") or name == b"error":
            self._failed = True
            self._out.append(sse.frame(event, name))
            return
        choices = objects_in(event, "choices")
        if not self._first and choices:
            self._first = decode(self._keep({**event, "choices": None}))
            self._client_id = self._client_id or self._first.get("id") or ""
        if not event.keys() <= _CHUNK:
            self._rewriter.fields(event, _CHUNK)
        if self._sent and event.get("id"):
            event["id"] = self._client_id
        live = [choice for choice in choices if self._take_choice(choice, event)]
        if "usage" in event and self._take_usage(event, last=self._finishing or not choices):
            if not choices:
                return
        elif not choices:
            self._out.append(sse.frame(event, name))
        if live:
            event["choices"] = live
            self._out.append(sse.frame(event, name))

    def _take_usage(self, event: JsonObject, last: bool) -> bool:
        """True if the report is kept for the end of the client's stream."""
        usage = event["usage"]
        if self._request.hides_usage or (usage and last):
            del event["usage"]
        if usage:
            self._reported = usage
            self._usage_chunk = {**event, "choices": [], "usage": usage}
        return bool(usage)

    def _take_choice(self, choice: JsonObject, event: JsonObject) -> bool:
        """Leaves in the choice what may go now. False if that is nothing."""
        index = count_in(choice, "index") or 0
        state = self._choices.get(index)
        if state is None:
            self._keep(event)
            state = self._choices[index] = _Choice(index, self._sent.get(index, {}))
        delta = object_in(choice, "delta")
        live, spoke = self._take_delta(state, delta)
        if reason := choice.get("finish_reason"):
            state.ending = decode(self._keep({**choice, "delta": None}))
        if not choice.keys() <= _CHOICE:
            choice.pop("message", None)  # all the text so far, which cannot be filtered in step
            self._rewriter.fields(choice, _CHOICE)
        if choice.get("logprobs") or state.scores:
            self._take_scores(state, choice, spoke)
        if reason:
            self._finishing = True
            state.last = {**event, "choices": [{**choice, "delta": {}, "logprobs": None}]}
            state.last.pop("usage", None)
            choice["finish_reason"] = None
            return any(delta.values())
        return live

    def _take_delta(self, state: _Choice, delta: JsonObject) -> tuple[bool, bool]:
        """Whether anything is left to send, and whether it was all text."""
        rest = {}
        flowed = set()
        held = spoke = False
        for key, value in list(delta.items()):
            if not value:
                rest[key] = value
            elif key == "tool_calls":
                state.calls += objects_in(delta, key)
                self._received += _argument_length(value)
                self._keep(delta.pop(key))
                held = True
            elif is_call_field(key) or key == "annotations":
                # Annotations wait because their offsets depend on the filtered text.
                rest[key] = delta.pop(key)
                self._received += _argument_length(value)
                held = True
            elif type(value) is str and key != "name" and not is_label(key, value):
                delta[key] = self._flow(state, key, value)
                flowed.add(key)
                spoke = True
            else:
                rest[key] = value
        audio = delta.get("audio")
        transcript = audio.pop("transcript", None) if type(audio) is dict else None
        if any(rest.values()) or not state.rest:
            state.rest.append(self._keep(rest))
            self._rewriter.fields(delta, flowed)
        if type(audio) is dict and type(transcript) is str:
            audio["transcript"] = self._flow(state, _TRANSCRIPT, transcript)
        if delta.get("role"):
            if self._sent and state.index in self._introduced:
                del delta["role"]
            self._introduced.add(state.index)
        return any(delta.values()) or not (held or spoke), spoke and not held

    def _flow(self, state: _Choice, key: str, piece: str) -> str:
        flow = state.flows.get(key)
        if flow is None:
            self._keep(key)
            flow = state.flows[key] = Flow(self._rewriter, _KINDS.get(key, "aside"))
        self._received += len(piece)
        shown = flow.feed(piece)
        return _start_paragraph(state, key, shown) if state.joining else shown

    def _take_scores(self, state: _Choice, choice: JsonObject, spoke: bool) -> None:
        # Those that come without text may spell out a call.
        scores = object_in(choice, "logprobs") if spoke else {}
        if scores:
            self._keep(scores)
            state.scores.append(scores)
        for key in ("content", "refusal"):
            if key in state.flows:
                state.flows[key].scores += objects_in(scores, key)
        choice["logprobs"] = _released_scores(state)

    def _assemble(self) -> ChatReply:
        head = self._head()
        choices = []
        for index, state in sorted(self._choices.items()):
            message = {"role": "assistant", "content": None}
            message |= chunks.merged([decode(rest) for rest in state.rest])
            message["role"] = "assistant"
            delta: JsonObject = {}
            for key, flow in state.flows.items():
                if rest := _start_paragraph(state, key, flow.close()):
                    _put(delta, key, rest)
                _put(message, key, flow.raw)
            scores = _released_scores(state)
            if delta or scores:
                self._out.append(chunks.chunk(head, index, delta, scores))
            if state.calls:
                _put(message, "tool_calls", chunks.joined_calls(state.calls))
            scores = chunks.merged(state.scores) or None
            ending = {key: value for key, value in state.ending.items() if key != "delta"}
            choice = {"index": index, "message": message, "logprobs": scores}
            choices.append({"finish_reason": None, **ending, **choice})
        body = {**self._first, "object": "chat.completion", "choices": choices}
        body.pop("obfuscation", None)
        return ChatReply({**body, "usage": self._reported})

    def _join(self, reply: ChatReply) -> None:
        for choice in reply.body["choices"]:
            message = choice["message"]
            sent = self._sent.setdefault(choice["index"], {})
            for key, earlier in sent.items():
                text = message.get(key)
                if not text or type(text) is not str:
                    message[key] = earlier
                else:
                    message[key] = (
                        with_paragraph(earlier, text) if key == "content" else earlier + text
                    )
            flows = self._choices[choice["index"]].flows
            sent |= {key: message[key] for key in flows if key != _TRANSCRIPT}

    def _send_rest(self, reply: ChatReply) -> None:
        head = self._head()
        ends = []
        for choice in reply.body["choices"]:
            index, message = choice["index"], choice["message"]
            delta = {} if index in self._introduced else {"role": "assistant"}
            content = message["content"]
            if type(content) is str and (
                added := content[len(self._sent[index].get("content", "")) :]
            ):
                delta["content"] = added
            if message.get("annotations"):
                delta["annotations"] = message["annotations"]
            for each in filter(None, (delta, *chunks.call_deltas(message))):
                self._out.append(chunks.chunk(head, index, each))
            last = self._choices[index].last or {**head, "choices": [{"index": index, "delta": {}}]}
            last["choices"][0]["finish_reason"] = choice["finish_reason"] or "stop"
            ends.append(last)
        if self._reported and self._request.wants_usage:
            ends.append(self._usage_chunk)
        elif self._reported and not self._request.hides_usage:
            ends[-1]["usage"] = self._reported
        self._out += [*map(sse.frame, ends), chunks.DONE]

    def _send_error(self, refusal: Refusal) -> None:
        self._send(error_body(refusal))

    def _usage(self) -> Usage | None:
        return chat_usage(self._reported)

    def _head(self) -> JsonObject:
        return chunks.envelope(self._first) | {"id": self._client_id}


def _start_paragraph(state: _Choice, key: str, shown: str) -> str:
    if state.joining and shown and key == "content":
        state.joining = False
        return f"\n\n{shown}"
    return shown


def _put(message: JsonObject, key: str, value: Json) -> None:
    if key == _TRANSCRIPT:
        message["audio"] = {**object_in(message, "audio"), "transcript": value}
    else:
        message[key] = value


def _released_scores(state: _Choice) -> JsonObject | None:
    released = {key: flow.release_scores() for key, flow in state.flows.items()}
    if not any(released.values()):
        return None
    return {key: released.get(key) or None for key in ("content", "refusal")}


def _argument_length(fragment: Json) -> int:
    if type(fragment) is dict:
        fragment = list(fragment.values())
    if type(fragment) is list:
        return sum(map(_argument_length, fragment))
    return len(fragment) if type(fragment) is str else 0
