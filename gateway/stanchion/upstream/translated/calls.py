"""Each route as a call of LiteLLM, and what comes back as the bytes of the caller's API."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from stanchion.core import jsonio
from stanchion.dialects.chat import CHAT
from stanchion.dialects.embeddings import EMBEDDINGS
from stanchion.dialects.messages import MESSAGES
from stanchion.dialects.responses import RESPONSES
from stanchion.dialects.view import BasicDialect, Request
from stanchion.upstream.call import Outgoing
from stanchion.upstream.translated.parameters import Arguments, request_arguments, untranslatable
from stanchion.upstream.translated.streams import frames, plain, read_events, with_final_items

_ROUTES: dict[str, tuple[BasicDialect, str | None]] = {
    "/chat/completions": (CHAT, "acompletion"),
    "/embeddings": (EMBEDDINGS, "aembedding"),
    "/messages": (MESSAGES, "anthropic_messages"),
    "/messages/count_tokens": (MESSAGES, None),
    "/responses": (RESPONSES, "aresponses"),
    "/responses/input_tokens": (RESPONSES, None),
}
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
    arguments = _own_client(provider) | request_arguments(path, request) | provider
    bridged = dialect is RESPONSES and _stores_nothing(litellm, provider)
    if bridged and (request.continues or "prompt" in arguments):
        advice = "Its provider stores nothing: send the whole conversation in `input`."
        raise untranslatable("`previous_response_id`, or any stored item or prompt,", advice)
    if bridged or dialect in (CHAT, MESSAGES):
        _keep_essentials(litellm, arguments)
    result = await getattr(litellm, function)(**arguments)
    if not outgoing.stream:
        yield jsonio.encode(plain(result))
        return
    async with aclosing(result):
        events = read_events(result, outgoing.limit)
        async for data in frames(with_final_items(events) if bridged else events):
            yield data
    if dialect is CHAT:
        yield b"data: [DONE]\n\n"


def _keep_essentials(litellm: Any, arguments: Arguments) -> None:
    """LiteLLM drops what a provider does not take. It must not drop the tools or the limit."""
    model, provider, *_ = litellm.get_llm_provider(
        arguments["model"], arguments.get("custom_llm_provider")
    )
    if not (taken := litellm.get_supported_openai_params(model, provider)):
        return
    taken = {*taken, *arguments.get("allowed_openai_params", ())}
    if "max_completion_tokens" in arguments and "max_completion_tokens" not in taken:
        arguments["max_tokens"] = arguments.pop("max_completion_tokens")
    if arguments.get("tools") and "tools" not in taken:
        advice = "If it does take tools, add `allowed_openai_params: [tools]` to its `litellm`."
        raise untranslatable("`tools`", advice)


def _own_client(provider: Arguments) -> Arguments:
    """For these two, LiteLLM's default client follows redirects and may ignore `ssl_verify`."""
    from litellm.llms.custom_httpx.http_handler import get_async_httpx_client

    name = provider["model"].partition("/")[0]
    if name not in ("anthropic", "hosted_vllm"):
        return {}
    settings = {"ssl_verify": provider.get("ssl_verify"), "follow_redirects": False}
    return {"client": get_async_httpx_client(name, settings)}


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
