"""What the guards see of a request or a reply, whichever API it is written in.

A view points into the provider's own parsed JSON and edits it in place. It does no I/O. What a
dialect cannot read raises `Malformed` in a request and `UpstreamFailed` in a reply.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Protocol

from msgspec import Raw, Struct

from stanchion.core.errors import Refusal
from stanchion.core.jsonio import Json, JsonObject
from stanchion.core.usage import Usage

Role = Literal["system", "user", "assistant", "tool"]


class Text(Struct):
    """One string, and the place where it sits."""

    holder: Any
    key: str | int
    value: str
    attached: bool = False  # a document, search result or hosted tool's result, not its sender's
    reasoning: bool = False
    sent: str | None = None  # what the client wrote, once an input guard has changed it

    def set(self, value: str) -> None:
        self.holder[self.key] = self.value = value


class Call(Protocol):
    """A tool call of any kind that a client may execute."""

    id: str  # empty for Chat's legacy `function_call`, and so is its result's `call_id`
    name: str  # the declared name, or the kind for calls that have none: `local_shell`, ...
    choice: int

    @property
    def text(self) -> str:
        """The arguments as the model wrote them, or as compact JSON where they are an object."""

    @property
    def arguments(self) -> JsonObject | None:
        """Parsed on first use. Free text is `{"input": text}`. None if they do not parse."""

    def set_arguments(self, arguments: JsonObject) -> None: ...

    def set_text(self, text: str) -> None:
        """The inverse of `text`."""


class Result(Struct):
    """What a client's tool returned."""

    call_id: str
    texts: list[Text]
    failed: bool | None  # None where the API has no flag


class Turn(Struct):
    """One message, or the run of items that one reply was made of.

    Signed or encrypted reasoning is never among the texts.
    """

    role: Role
    texts: Sequence[Text]  # what was said
    calls: Sequence[Call] = ()
    results: Sequence[Result] = ()
    extras: Sequence[Text] = ()  # names, unsigned reasoning, citations, unknown fields
    at: int = -1  # where it starts in the request's history; -1 for a prompt outside it
    size: int = 1  # how many items it is made of
    fingerprint: str = ""  # kept here by whoever works it out


class Prefix(Struct, frozen=True):
    """The first items of a history, as the guards left them. Requests share it and never edit it.

    It begins after the system prompt, and ends before an assistant turn.
    """

    first: int = 0  # how many items stand before it
    prompts: int = 0  # how many turns do
    items: Sequence[JsonObject] = ()
    encoded: Mapping[int, bytes] = {}  # by the identity of each item
    turns: Sequence[Turn] = ()
    uninspected: Sequence[str] = ()
    continues: Sequence[str] = ()
    compacted: bool = False
    referred: frozenset[str] = frozenset()  # the tools that its items name
    # The entries of the request's `tools`, which are shared too, by their identity.
    encoded_tools: Mapping[int, Raw] = {}


NO_PREFIX = Prefix()


class Tool(Protocol):
    """A tool declaration, wherever in the request it is made."""

    name: str  # a hosted or built-in tool goes by its type, less any date: `web_search`, ...
    hosted: bool  # it runs at the provider
    schema: JsonObject | None
    definition: JsonObject  # all of it, for use as a cache key

    def texts(self) -> list[Text]:
        """Descriptions, titles, defaults and examples; never names, schema keys or enum values."""


class Request(Protocol):
    model: str
    stream: bool
    background: bool  # the reply is fetched later
    choices: int
    output_limit: int | None
    turns: Sequence[Turn]  # the system prompt first
    prompts: int  # how many of them make up the system prompt
    tools: Sequence[Tool]
    extras: Sequence[Text]  # outside the turns: metadata, prediction, stop, unknown fields
    uninspected: Sequence[str]  # `image`, `audio`, `file`, once for each
    continues: Sequence[str]  # ids of stored responses, items, conversations and threads
    compacted: bool  # part of the history is opaque
    stored: bool  # the provider keeps the reply, so that a later request can continue it
    other_models: Sequence[str]  # models that the provider may switch to by itself
    output_schema: JsonObject | None  # `{}` when any JSON is asked for

    @property
    def body(self) -> JsonObject:
        """With every edit made so far."""

    def set_model(self, name: str) -> None: ...

    def set_output_limit(self, tokens: int, *, legacy: bool = False) -> None:
        """In the field that the caller used. If a Chat request has none, `legacy` chooses.

        OpenAI's reasoning models refuse `max_tokens`; some other servers know nothing else.
        """

    def continue_from(self, response_id: str) -> None:
        """Continue this stored response in place of the one that the request names."""

    def usable_output(self) -> int:
        """The lowest output limit that this request can work with."""

    def withhold(self, tools: Sequence[Tool]) -> None:
        """Take declarations out, leaving a request that the provider still accepts."""

    def add_system_note(self, note: str) -> None: ...

    def replace_turn(self, turn: Turn, items: Sequence[JsonObject]) -> None: ...

    def insert_after(self, turn: Turn | None, items: Sequence[JsonObject]) -> None:
        """Add items after a turn, or before the first message if it is None."""

    def follow(self, reply: "Reply", items: Sequence[JsonObject]) -> None:
        """Become the next request: this one, then the reply's items, then `items`."""

    def drop_reasoning(self) -> bool:
        """Remove signed reasoning that no longer fits its prefix. False if there is none."""

    def ask_for_usage(self) -> None:
        """Make a stream report usage. The client sees it only if it asked for it itself."""

    def may_share(self, reply: int) -> bool:
        """Whether the history before this assistant turn can do without the rest of the request."""

    def share(self, reply: int, tools: Sequence[JsonObject] = ()) -> Prefix:
        """That history, with its texts as they are now, and what `shareable_tools` gave."""

    def shareable_tools(self) -> list[JsonObject]:
        """The entries of `tools`, unless withholding a tool would edit one of them."""

    def encode(self) -> bytes:
        """The body with every edit. `turns` keeps describing the request as it came."""


class TextFilter(Protocol):
    """Rewrites one text piece by piece. The result never depends on where the pieces end."""

    def feed(self, piece: str) -> str: ...

    def close(self) -> str: ...


# `said` is what the user reads. `aside` is its copies and company: citations, annotations,
# hosted tools' results, unknown fields. `reasoning` is unsigned reasoning.
TextKind = Literal["said", "aside", "reasoning"]
NewFilter = Callable[[TextKind], TextFilter]


class Reply(Protocol):
    body: JsonObject
    id: str  # as the client knows it
    upstream_id: str  # of the last upstream reply: not `id` if the stream was restarted
    ids: Sequence[str]  # every id by which a later request could fetch or continue it
    usage: Usage | None
    calls: Sequence[Call]  # an unknown kind of call is here too, under its type
    finish_reasons: Sequence[str]
    choices: int

    def items(self, choice: int = 0) -> list[JsonObject]:
        """The reply as the provider wrote it, before any edit, in the form that history takes."""

    def turn(self, choice: int = 0) -> Turn:
        """The reply as it is now, as `Request.turns` will show it when the client resends it."""

    def filter(self, new_filter: NewFilter) -> None:
        """Pass every text through a filter, and drop log-probabilities that would undo it."""

    def withhold(self, call: Call) -> None:
        """Take a call out, and correct the finish reason if it was the last."""

    def add_text(self, text: str, choice: int = 0) -> None: ...


class ReplyStream(Protocol):
    """Turns the upstream's stream into the client's. Methods return the bytes to send."""

    def feed(self, data: bytes) -> bytes:
        """Take bytes split anywhere. Text is filtered and passed on; calls are kept back.

        Where order matters, what follows a call is kept back with it.
        """

    def finish(self) -> tuple[bytes, Reply]:
        """The upstream has ended: the rest of the text, and the whole reply, already filtered."""

    def restart(self) -> None:
        """Drop the calls kept back. Another upstream stream will continue the client's."""

    def close(self) -> bytes:
        """The calls left in the reply, any text added to it, and the closing events."""

    def partial_usage(self) -> tuple[Usage | None, int]:
        """For a stream that broke off: the usage reported so far, and the characters received."""

    def keep_alive(self) -> bytes: ...

    def error(self, refusal: Refusal) -> bytes:
        """End the client's stream with an error."""


class BasicDialect(Protocol):
    """An API with requests and whole replies, such as embeddings."""

    name: str
    api: Literal["openai", "anthropic"]
    history: str  # the field of a request that holds its items

    def request(self, body: Json, prefix: Prefix = NO_PREFIX) -> Request:
        """With a prefix, the body's history holds only the items after it."""

    def reply(self, body: Json) -> Reply: ...

    def error(self, refusal: Refusal, request_id: str) -> JsonObject: ...

    def models(self, names: Sequence[str]) -> Mapping[str, Json]: ...


class Dialect(BasicDialect, Protocol):
    """An API for conversations."""

    def stream(self, request: Request, new_filter: NewFilter, limit: int) -> ReplyStream:
        """`limit` bounds the bytes that are kept."""

    def replay(self, request: Request, reply: Reply) -> bytes:
        """A whole reply as a complete stream."""

    def text_reply(self, model: str, text: str) -> Reply:
        """A reply that the gateway gives by itself."""

    def tool_errors(self, errors: Sequence[tuple[Call, str]]) -> list[JsonObject]:
        """History items that answer calls with a failure."""

    def note(self, text: str) -> list[JsonObject]:
        """History items in which the gateway tells the model something."""
