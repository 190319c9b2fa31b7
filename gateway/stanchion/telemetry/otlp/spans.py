"""The spans of one record: the request's own, and a child for each of its phases."""

import random
from collections.abc import Container

from opentelemetry.proto.trace.v1.trace_pb2 import ScopeSpans, Span, Status

from stanchion.record.record import Phase, Record
from stanchion.telemetry.counting import HOLD_ENDINGS
from stanchion.telemetry.otlp import attributes
from stanchion.telemetry.otlp.attributes import Attributes, attribute, encoded, printable

_Described = tuple[str, Span.SpanKind.ValueType, Attributes]  # name, kind, attributes

_SERVER, _CLIENT, _INTERNAL = Span.SPAN_KIND_SERVER, Span.SPAN_KIND_CLIENT, Span.SPAN_KIND_INTERNAL
_UNPROMPTED = ("approved_call", "notification")  # work at the tool door that no request began


def has_spans(record: Record) -> bool:
    return bool(record.trace_id) and (
        record.event in HOLD_ENDINGS if record.kind == "action" else bool(record.span_id)
    )


def add_spans(
    scope: ScopeSpans, record: Record, http_tools: Container[str], *, content: bool
) -> None:
    if record.kind == "action":
        _add_hold(scope, record)
        return
    trace_id, span_id = bytes.fromhex(record.trace_id), bytes.fromhex(record.span_id)
    began = int(record.time * 1e9)
    name, kind, described = _request(record)
    root = scope.spans.add(
        trace_id=trace_id,
        span_id=span_id,
        parent_span_id=bytes.fromhex(record.parent_span_id),
        name=printable(name),
        kind=kind,
        start_time_unix_nano=began,
        end_time_unix_nano=began + int(record.duration * 1e9),
        attributes=encoded(described | attributes.request(record)),
    )
    root.attributes.add(key="stanchion.request.id").value.string_value = record.id
    if record.status >= 500:  # a refusal is the gateway at work, not an error
        _fail(root, record.error or str(record.status))
    elif record.error:
        root.attributes.extend(encoded({"stanchion.refusal": record.error}))
    for call in record.calls:
        root.events.add(
            name="stanchion.decision",
            time_unix_nano=root.end_time_unix_nano,
            attributes=encoded(attributes.call_decision(call)),
        )

    answering = None  # after retries and fallbacks, the last call is the one that answered
    for phase in record.phases:
        name, kind, described = _phase(record, phase, http_tools)
        span = scope.spans.add(
            trace_id=trace_id,
            span_id=bytes.fromhex(phase.span_id) or random.randbytes(8),
            parent_span_id=span_id,
            name=printable(name),
            kind=kind,
            start_time_unix_nano=began + int(phase.start * 1e9),
            end_time_unix_nano=began + int(phase.end * 1e9),
            attributes=encoded(described),
        )
        if phase.error:
            _fail(span, phase.error)
        if kind == _CLIENT:
            answering = span
    if answering is None:
        return
    if record.kind == "model":
        answering.attributes.extend(encoded(attributes.model_reply(record)))
    elif record.outcomes and (outcome := record.outcomes[-1].status) != "ok":
        _fail(answering, "tool_error" if outcome == "failed" else "unknown_outcome")
    if content and record.detail:
        quote = attributes.model_content if record.kind == "model" else attributes.tool_content
        answering.attributes.extend(quote(record.detail.excerpts))


def _request(record: Record) -> _Described:
    event = record.event
    tool = record.calls[0].tool if record.kind == "tool" and record.calls else ""
    if event.startswith("/"):
        return event, _SERVER, {"http.route": event, "gen_ai.tool.name": tool}
    if event in _UNPROMPTED:
        return f"{event} {tool}".rstrip(), _INTERNAL, {"gen_ai.tool.name": tool}
    return _mcp(event, tool, _SERVER)


def _mcp(method: str, tool: str, kind: Span.SpanKind.ValueType) -> _Described:
    if method != "tools/call":
        return method, kind, {"mcp.method.name": method}
    return f"{method} {tool}".rstrip(), kind, {"mcp.method.name": method, **attributes.tool(tool)}


def _phase(record: Record, phase: Phase, http_tools: Container[str]) -> _Described:
    subject = phase.subject
    match phase.name:
        case "model":
            operation = "embeddings" if "embeddings" in record.event else "chat"
            described: Attributes = {
                "gen_ai.operation.name": operation,
                "gen_ai.provider.name": record.provider,
                "gen_ai.request.model": subject,
                "gen_ai.request.stream": record.streamed,
                "gen_ai.conversation.id": record.session,
            }
            return f"{operation} {subject}", _CLIENT, described
        case "tool" if subject in http_tools:
            return f"execute_tool {subject}", _CLIENT, attributes.tool(subject)
        case "tool":
            read = record.event in ("resources/read", "prompts/get")
            return _mcp(record.event if read else "tools/call", subject, _CLIENT)
        case "approval":
            return f"await_approval {subject}".rstrip(), _INTERNAL, {"gen_ai.tool.name": subject}
        case "input":
            described = attributes.input_guard(record)
        case "behavior":
            described = {"gen_ai.tool.name": subject}
        case "output":
            described = {"stanchion.output.findings": record.output_findings}
    return f"apply_guardrail {phase.name}", _INTERNAL, described


def _add_hold(scope: ScopeSpans, record: Record) -> None:
    """The whole wait for a person, which may outlast the request that began it."""
    scope.spans.add(
        trace_id=bytes.fromhex(record.trace_id),
        span_id=random.randbytes(8),
        parent_span_id=bytes.fromhex(record.parent_span_id),
        name=printable(f"hold {record.tool}".rstrip()),
        kind=_INTERNAL,
        start_time_unix_nano=int((record.time - record.duration) * 1e9),
        end_time_unix_nano=int(record.time * 1e9),
        attributes=encoded(
            {
                "gen_ai.agent.name": record.agent,
                "gen_ai.conversation.id": record.session,
                "gen_ai.tool.name": record.tool,
                "stanchion.action.id": record.action,
                "stanchion.hold.outcome": HOLD_ENDINGS[record.event],
            }
        ),
    )


def _fail(span: Span, error: str) -> None:
    if span.status.code != Status.STATUS_CODE_ERROR:
        span.status.code = Status.STATUS_CODE_ERROR
        span.attributes.append(attribute("error.type", error))
