"""Each route as a call of LiteLLM, and what comes back as the bytes of the caller's API."""

from collections.abc import AsyncGenerator
from typing import Any

from stanchion.core import jsonio
from stanchion.core.jsonio import JsonObject
from stanchion.dialects import sse
from stanchion.dialects.chat import CHAT
from stanchion.dialects.embeddings import EMBEDDINGS
from stanchion.dialects.messages import MESSAGES
from stanchion.dialects.responses import RESPONSES
from stanchion.dialects.stream import named_frame
from stanchion.dialects.view import BasicDialect, Request
from stanchion.upstream.call import Outgoing
from stanchion.upstream.translated.parameters import Arguments, request_arguments, untranslatable

_ROUTES: dict[str, tuple[BasicDialect, str | None]] = {
    "/chat/completions": (CHAT, "acompletion"),
    "/embeddings": (EMBEDDINGS, "aembedding"),
    "/messages": (MESSAGES, "anthropic_messages"),
    "/messages/count_tokens": (MESSAGES, None),
    "/responses": (RESPONSES, "aresponses"),
    "/responses/input_tokens": (RESPONSES, None),
}
# LiteLLM makes these up before the provider has said anything.
_OPENING = (b"event: message_start", b"event: response.created", b"event: response.in_progress")
_TOKENS_PER_ATTACHMENT = 1600


async def answer(
    litellm: Any, provider: Arguments, outgoing: Outgoing
) -> AsyncGenerator[bytes, None]:
    """A whole body, or a stream. Nothing comes before the provider has begun to answer."""
    path = outgoing.path.partition("?")[0]
    if path not in _ROUTES:
        raise untranslatable("A stored or compacted response")
    dialect, function = _ROUTES[path]
    request = dialect.request(jsonio.decode(outgoing.body))
    if function is None:
        yield jsonio.encode({"input_tokens": _count(litellm, provider["model"], request)})
        return
    arguments = request_arguments(path, request) | provider
    if dialect is RESPONSES and _stores_nothing(litellm, provider):
        if request.continues or "prompt" in arguments:
            advice = "Its provider stores nothing: send the whole conversation in `input`."
            raise untranslatable("`previous_response_id`, or any stored item or prompt,", advice)
    result = await getattr(litellm, function)(**arguments)
    if not outgoing.stream:
        yield jsonio.encode(_plain(result))
        return
    try:
        opening = b""
        async for event in result:
            data = event if isinstance(event, bytes) else _frame(dialect, _plain(event))
            if data.startswith(_OPENING) and data.count(b"\n\n") == 1:
                opening += data
            else:
                yield opening + data
                opening = b""
        if dialect is CHAT:
            yield b"data: [DONE]\n\n"
    finally:
        await result.aclose()


def _plain(result: Any) -> JsonObject:
    if isinstance(result, dict):
        return result
    plain: JsonObject = result.model_dump(mode="json", exclude_none=True, by_alias=True)
    # OpenAI sends these nulls, and strict clients look for them.
    for choice in plain.get("choices", ()):
        choice.setdefault("finish_reason", None)
        choice.get("message", {}).setdefault("content", None)
    return plain


def _frame(dialect: BasicDialect, event: JsonObject) -> bytes:
    return sse.frame(event) if dialect is CHAT else named_frame(event)


def _stores_nothing(litellm: Any, provider: Arguments) -> bool:
    """Whether LiteLLM will turn a Responses request into a chat."""
    from litellm.responses.main import will_bridge_to_chat_completions

    base = provider.get("api_base")
    name = provider.get("custom_llm_provider") or litellm.get_llm_provider(provider["model"])[1]
    forced = bool(provider.get("use_chat_completions_api"))
    return bool(will_bridge_to_chat_completions(provider["model"], name, forced, None, base))


def _count(litellm: Any, model: str, request: Request) -> int:
    """An estimate, from the tokenizers that come with LiteLLM."""
    texts = [jsonio.encode_text(tool.definition) for tool in request.tools]
    for turn in request.turns:
        results = (text for result in turn.results for text in result.texts)
        texts += (text.value for text in (*turn.texts, *results, *turn.extras))
        texts += (call.text for call in turn.calls)
    tokens: int = litellm.token_counter(model=model, text="\n".join(texts))
    return tokens + len(request.uninspected) * _TOKENS_PER_ATTACHMENT
