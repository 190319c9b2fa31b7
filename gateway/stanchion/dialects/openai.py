"""What OpenAI's APIs share: errors, the list of models, usage and the choice of tools."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from stanchion.core.errors import Refusal
from stanchion.core.jsonio import Json, JsonObject
from stanchion.core.usage import Usage
from stanchion.dialects.declarations import prose, schema_in
from stanchion.dialects.reply import tokens
from stanchion.dialects.shapes import object_in, objects_in
from stanchion.dialects.view import Text

_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class OpenAIDialect:
    api: Literal["openai", "anthropic"] = "openai"

    def error(self, refusal: Refusal, request_id: str) -> JsonObject:
        return error_body(refusal)

    def models(self, names: Sequence[str]) -> Mapping[str, Json]:
        listed = [{"id": n, "object": "model", "created": 0, "owned_by": "system"} for n in names]
        return {"object": "list", "data": listed}


def error_body(refusal: Refusal) -> JsonObject:
    other = "server_error" if refusal.status >= 500 else "invalid_request_error"
    kind = _ERROR_TYPES.get(refusal.status, other)
    return {
        "error": {"message": refusal.message, "type": kind, "param": None, "code": refusal.code}
    }


def read_usage(usage: Json, input_key: str, output_key: str) -> Usage | None:
    if type(usage) is not dict or type(usage.get(input_key)) is not int:
        return None
    sent = tokens(usage, input_key)
    details = usage.get(f"{input_key}_details")
    return Usage(
        sent,
        # Some compatible providers count reasoning in the total only.
        max(tokens(usage, output_key), tokens(usage, "total_tokens") - sent),
        tokens(details, "cached_tokens") if details else 0,
        tokens(details, "cache_write_tokens") if details else 0,
        0,
        tokens(usage.get(f"{output_key}_details"), "reasoning_tokens"),
    )


def read_format(form: JsonObject, extras: list[Text]) -> JsonObject | None:
    """The schema that `response_format` or `text.format` asks for."""
    prose(form, extras)
    if form.get("type") in ("json_schema", "json_object"):
        return schema_in(object_in(form, "json_schema") or form, "schema") or {}
    return None


def forget_tools(body: JsonObject, is_gone: Callable[[JsonObject], bool], none_left: bool) -> None:
    """Make `tool_choice` and its company fit the tools that are left."""
    if not body.get("tools"):
        body.pop("tools", None)
    if none_left:
        body.pop("parallel_tool_calls", None)
        body.pop("tool_choice", None)
    choice = body.get("tool_choice")
    if type(choice) is not dict:
        return
    if choice.get("type") == "allowed_tools":
        allowed = object_in(choice, "allowed_tools") or choice
        allowed["tools"] = [tool for tool in objects_in(allowed, "tools") if not is_gone(tool)]
        if not allowed["tools"]:
            body["tool_choice"] = "none"
    elif is_gone(choice):
        # The caller ruled out every other tool.
        body["tool_choice"] = "none"
