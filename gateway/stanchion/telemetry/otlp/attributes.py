"""Span attributes, named by OpenTelemetry's GenAI and MCP conventions where those have a name.

The conventions are still in development, so the names are spelled out here and not imported.
"""

from functools import lru_cache
from typing import Any

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, ArrayValue, KeyValue

from stanchion.core import jsonio
from stanchion.record.record import CallRecord, Excerpt, Record

Attributes = dict[str, Any]

_LONGEST_NAME = 256


def attribute(key: str, value: Any) -> KeyValue:
    return KeyValue(key=key, value=_value(value))


def encoded(attributes: Attributes) -> list[KeyValue]:
    """Those that have a value. Most repeat from request to request, so they are made once."""
    return [_repeated(key, value) for key, value in attributes.items() if value]


def printable(name: str) -> str:
    """Callers choose some names, and protobuf refuses half a surrogate pair."""
    return name[:_LONGEST_NAME].encode(errors="replace").decode()


def request(record: Record) -> Attributes:
    return {
        "gen_ai.agent.name": record.agent,
        "gen_ai.conversation.id": record.session,
        "http.response.status_code": record.status,
        "user.hash": record.user,
        "stanchion.verdict": record.verdict,
        "stanchion.rules": record.rules,
        "stanchion.revision": record.revision,
        "stanchion.observed": record.observed,
    }


def input_guard(record: Record) -> Attributes:
    return {
        "stanchion.pii.types": tuple(record.pii),
        "stanchion.injections": tuple(f"{i.channel}:{i.action}" for i in record.injections),
        "stanchion.withheld_tools": record.withheld_tools,
        "stanchion.uninspected": record.uninspected,
        "stanchion.triage": record.triage,
    }


def model_reply(record: Record) -> Attributes:
    attributes: Attributes = {
        "gen_ai.response.id": record.response_id,
        "gen_ai.response.finish_reasons": record.finish_reasons,
        "gen_ai.response.time_to_first_chunk": record.first_token,
        "stanchion.cost_usd": record.cost_usd,
    }
    if usage := record.usage:
        attributes |= {
            "gen_ai.usage.input_tokens": usage.input,
            "gen_ai.usage.output_tokens": usage.output,
            "gen_ai.usage.cache_read.input_tokens": usage.cached,
            "gen_ai.usage.cache_write.input_tokens": usage.cache_write,
            "gen_ai.usage.reasoning.output_tokens": usage.reasoning,
        }
    return attributes


def tool(name: str) -> Attributes:
    return {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}


def call_decision(call: CallRecord) -> Attributes:
    return {
        "gen_ai.tool.name": call.tool,
        "gen_ai.tool.call.id": call.call_id,
        "stanchion.verdict": call.verdict,
        "stanchion.rules": call.rules,
        "stanchion.risk": call.risk,
        "stanchion.action.id": call.action,
    }


def model_content(excerpts: list[Excerpt]) -> list[KeyValue]:
    asked = [
        {"role": "user" if excerpt.channel == "user" else "tool", "parts": [_part(excerpt)]}
        for excerpt in excerpts
        if excerpt.channel in ("user", "tool_result")
    ]
    said = [_part(excerpt) for excerpt in excerpts if excerpt.channel in ("reply", "tool_call")]
    messages: Attributes = {
        "gen_ai.input.messages": asked,
        "gen_ai.output.messages": [{"role": "assistant", "parts": said}] if said else [],
    }
    return [_text(key, jsonio.encode_text(value)) for key, value in messages.items() if value]


def tool_content(excerpts: list[Excerpt]) -> list[KeyValue]:
    keys = {"tool_call": "gen_ai.tool.call.arguments", "tool_result": "gen_ai.tool.call.result"}
    texts = {keys[excerpt.channel]: excerpt.text for excerpt in excerpts if excerpt.channel in keys}
    return [_text(key, text) for key, text in texts.items()]


def _part(excerpt: Excerpt) -> dict[str, str]:
    if excerpt.channel == "tool_call":
        return {"type": "tool_call", "name": excerpt.tool, "arguments": excerpt.text}
    if excerpt.channel == "tool_result":
        return {"type": "tool_call_response", "response": excerpt.text}
    return {"type": "text", "content": excerpt.text}


def _text(key: str, text: str) -> KeyValue:
    return KeyValue(key=key, value=AnyValue(string_value=text.encode(errors="replace").decode()))


def _value(value: Any) -> AnyValue:
    if isinstance(value, str):
        return AnyValue(string_value=printable(value))
    if isinstance(value, bool):
        return AnyValue(bool_value=value)
    if isinstance(value, int) and abs(value) < 1 << 63:
        return AnyValue(int_value=value)
    if isinstance(value, int | float):
        return AnyValue(double_value=value)
    return AnyValue(array_value=ArrayValue(values=map(_value, value)))


_repeated = lru_cache(maxsize=2048, typed=True)(attribute)
