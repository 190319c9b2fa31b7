"""LiteLLM's arguments for one call: the provider from the configuration, the rest from the caller.

LiteLLM takes its own settings and the API's fields as one set of keywords. So only the fields
listed here are taken from a caller, who could otherwise name a URL, a key or a mock reply.
"""

import re
from typing import Any

from stanchion.config.models import Model
from stanchion.core.errors import Malformed
from stanchion.core.jsonio import JsonObject
from stanchion.dialects.view import Request
from stanchion.upstream.call import Outgoing
from stanchion.upstream.native import callers_credential

Arguments = dict[str, Any]

_FIELDS = {
    "/chat/completions": """
        messages audio frequency_penalty function_call functions logit_bias logprobs
        max_completion_tokens max_tokens modalities n parallel_tool_calls prediction
        presence_penalty prompt_cache_key prompt_cache_retention reasoning_effort response_format
        safety_identifier seed service_tier stop store stream stream_options temperature thinking
        tool_choice tools top_logprobs top_p user verbosity web_search_options
        """,
    "/responses": """
        input include instructions max_output_tokens max_tool_calls parallel_tool_calls
        previous_response_id prompt prompt_cache_key prompt_cache_retention reasoning
        safety_identifier service_tier store stream temperature text tool_choice tools
        top_logprobs top_p truncation user
        """,
    "/messages": """
        messages cache_control compaction container context_management inference_geo max_tokens
        output_config service_tier stop_sequences stream system temperature thinking thread
        tool_choice tools top_k top_p
        """,
    "/embeddings": "input dimensions encoding_format user",
}
# Left out, these would change the answer without a word.
_UNTRANSLATABLE = ("background", "conversation", "mcp_servers", "resumption")
# LiteLLM would run these tools itself, out of the guards' sight.
_EMULATED_TOOLS = ("mcp", "file_search", "advisor")

_PLAIN_NAME = re.compile(r"(?!.*(?:\.\.|//))[\w.:@/+-]+")
_OPENAI = "https://api.openai.com/v1"
_ANTHROPIC = "https://api.anthropic.com"
_NO_KEY = "none"


def provider_arguments(model: Model, upstream_name: str, outgoing: Outgoing) -> Arguments:
    configured = model.litellm["model"] if model.litellm else model.model
    if upstream_name != configured and not _PLAIN_NAME.fullmatch(upstream_name):
        # Some providers' names go into the URL, or are one.
        raise Malformed("The model's name has characters that cannot be sent on.")
    arguments: Arguments = {"timeout": model.timeout, "drop_params": True}
    if model.base_url:
        arguments["api_base"] = model.base_url.rstrip("/")
    if key := model.api_key and model.api_key.get_secret_value():
        arguments["api_key"] = key
    if model.ca_file:
        arguments["ssl_verify"] = str(model.ca_file)
    if model.litellm:
        arguments |= {**model.litellm, "model": upstream_name}
    else:
        arguments = _native_provider(model, upstream_name) | arguments
    headers = {"traceparent": outgoing.traceparent}
    if beta := outgoing.headers.get("anthropic-beta"):
        headers["anthropic-beta"] = beta
    headers |= {name: value.get_secret_value() for name, value in model.headers.items()}
    arguments["extra_headers"] = headers | arguments.get("extra_headers", {})
    if model.forward_credential:
        sent = callers_credential(outgoing)
        own = sent.get("x-api-key") or sent.get("authorization", "").partition(" ")[2]
        arguments["api_key"] = own or arguments.get("api_key", _NO_KEY)
    return arguments | {"num_retries": 0, "max_retries": 0}


def _native_provider(model: Model, name: str) -> Arguments:
    """With a URL and a key, or LiteLLM would take them from the environment."""
    if model.api == "anthropic":
        return {"model": f"anthropic/{name}", "api_base": _ANTHROPIC, "api_key": _NO_KEY}
    # Under `openai/` it calls the Responses API, which few compatible servers have.
    provider = "openai" if (model.base_url or _OPENAI).startswith(_OPENAI) else "hosted_vllm"
    return {"model": f"{provider}/{name}", "api_base": _OPENAI, "api_key": _NO_KEY}


def request_arguments(path: str, request: Request) -> Arguments:
    body = request.body
    for field in _UNTRANSLATABLE:
        if body.get(field):
            raise untranslatable(f"`{field}`")
    for tool in request.tools:
        if tool.hosted and tool.name in _EMULATED_TOOLS:
            raise untranslatable(f"The hosted tool `{tool.name}`")
    return _listed(body, _FIELDS[path])


def _listed(body: JsonObject, fields: str) -> Arguments:
    return {field: body[field] for field in fields.split() if body.get(field) is not None}


def untranslatable(what: str, advice: str = "") -> Malformed:
    message = f"{what} cannot be used with this model, which is reached through translation."
    return Malformed(f"{message} {advice}".strip(), code="not_translatable")
