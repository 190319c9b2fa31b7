import asyncio
import json
import time

import pytest

from stanchion.core.usage import Usage
from stanchion.record.record import CallRecord, Detail, Excerpt, Outcome, Phase
from stanchion.telemetry import settings
from stanchion.telemetry.counting import Counting
from stanchion.telemetry.otlp.metrics import MetricExport
from stanchion.telemetry.otlp.traces import TraceExport
from stanchion.telemetry.series import merged
from support.otlp import attributes

PROTOCOLS = ["http/protobuf", "grpc"]
ENDPOINT = {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:4318"}
CONTENT = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


@pytest.fixture
def environment(monkeypatch):
    def apply(variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return apply


@pytest.fixture
def export(receiver, environment):
    async def spans_of(*records, protocol="http/protobuf", **variables):
        environment(receiver.environment(protocol) | variables)
        dropped = []
        traces = TraceExport(lambda: {"register"}, dropped.append)
        traces.add(records)
        await traces.flush()
        traces.shutdown()
        assert not any(dropped)
        return {span.name: span for span in receiver.spans}

    return spans_of


@pytest.mark.parametrize(
    ("variables", "signals"),
    [
        ({}, ""),
        ({"OTEL_SERVICE_NAME": "gateway"}, ""),
        (ENDPOINT, "TRACES METRICS"),
        ({"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "http://127.0.0.1:4318/v1/traces"}, "TRACES"),
        ({"OTEL_METRICS_EXPORTER": "console, OTLP"}, "METRICS"),
        (ENDPOINT | {"OTEL_METRICS_EXPORTER": "none"}, "TRACES"),
        (ENDPOINT | {"OTEL_SDK_DISABLED": "TRUE"}, ""),
    ],
)
def test_only_what_is_asked_for_is_exported(environment, variables, signals):
    environment(variables)
    assert [s for s in ("TRACES", "METRICS") if settings.exported(s)] == signals.split()


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_a_model_request(export, record, receiver, protocol):
    request = record(
        time=1000,
        duration=2,
        parent_span_id="ab" * 8,
        provider="openai",
        usage=Usage(input=100, output=7, cached=60),
        finish_reasons=("tool_calls",),
        calls=[CallRecord("refund", "deny", rules=("custom",))],
        phases=[
            Phase("input", 0, 0.25),
            Phase("model", 0.25, 0.5, "first", error="upstream_failed"),
            Phase("model", 0.5, 1.5, "second", span_id="cd" * 8),
        ],
    )
    spans = await export(
        request,
        protocol=protocol,
        OTEL_EXPORTER_OTLP_HEADERS="x-team=blue",
        OTEL_EXPORTER_OTLP_COMPRESSION="gzip",
        OTEL_RESOURCE_ATTRIBUTES="deployment.environment.name=test",
    )
    root, answered = spans.pop("/v1/chat/completions"), spans["chat second"]
    assert (root.trace_id.hex(), root.parent_span_id.hex()) == (request.trace_id, "ab" * 8)
    assert set(spans) == {"apply_guardrail input", "chat first", "chat second"}
    assert {span.parent_span_id.hex() for span in spans.values()} == {request.span_id}
    assert answered.span_id.hex() == "cd" * 8
    assert (answered.start_time_unix_nano, answered.end_time_unix_nano) == (1000.5e9, 1001.5e9)
    assert attributes(answered) == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "second",
        "gen_ai.conversation.id": "s1",
        "gen_ai.response.finish_reasons": ["tool_calls"],
        "gen_ai.usage.input_tokens": 100,
        "gen_ai.usage.output_tokens": 7,
        "gen_ai.usage.cache_read.input_tokens": 60,
    }
    assert attributes(spans["chat first"])["error.type"] == "upstream_failed"
    assert [span.status.code for span in (root, spans["chat first"], answered)] == [0, 2, 0]
    assert attributes(root.events[0])["stanchion.rules"] == ["custom"]
    assert receiver.headers["x-team"] == "blue"
    resource = attributes(receiver.requests[0].resource_spans[0].resource)
    assert (resource["service.name"], resource["deployment.environment.name"]) == (
        "stanchion",
        "test",
    )


async def test_tool_calls_and_the_wait_for_a_person(export, record, receiver):
    phases = [Phase("approval", 0, 1, "register"), Phase("tool", 1, 2, "register")]
    over_mcp = record(
        kind="tool",
        event="tools/call",
        calls=[CallRecord("register", "hold")],
        outcomes=[Outcome("register", "unknown")],
        phases=phases,
    )
    decided = {"kind": "action", "tool": "register", "span_id": "", "trace_id": over_mcp.trace_id}
    spans = await export(
        over_mcp,
        record(kind="tool", event="/tools/{name}", phases=[Phase("tool", 0, 1, "search")]),
        record(**decided, event="signed"),
        record(**decided, event="approved", time=500, duration=90, parent_span_id=over_mcp.span_id),
        record(kind="admin", event="pause", trace_id="", span_id=""),
    )
    assert sorted(span.name for span in receiver.spans) == [
        "/tools/{name}",
        "await_approval register",
        "execute_tool register",
        "hold register",
        "tools/call register",
        "tools/call search",
    ]
    assert attributes(spans["tools/call search"])["mcp.method.name"] == "tools/call"
    assert attributes(spans["execute_tool register"])["error.type"] == "unknown_outcome"
    hold = spans["hold register"]
    assert hold.parent_span_id == spans["tools/call register"].span_id
    assert (hold.start_time_unix_nano, hold.end_time_unix_nano) == (410e9, 500e9)


@pytest.mark.parametrize("choice", ["", "NO_CONTENT", "EVENT_ONLY", "SPAN_ONLY"])
async def test_content_only_by_opt_in(export, record, receiver, choice):
    excerpts = [Excerpt("user", "Write to <EMAIL_ADDRESS_k3x9q2mf>"), Excerpt("reply", "Done")]
    request = record(
        reasons=("Write to nobody",), phases=[Phase("model", 0, 1, "m")], detail=Detail(excerpts)
    )
    spans = await export(request, **{CONTENT: choice})
    if choice == "SPAN_ONLY":
        assert json.loads(attributes(spans["chat m"])["gen_ai.input.messages"]) == [
            {"role": "user", "parts": [{"type": "text", "content": excerpts[0].text}]}
        ]
    else:
        assert "Write to" not in str(receiver.requests)


async def test_names_that_callers_invent_cannot_break_a_batch(export, record):
    name = "\ud83d" + "x" * 100_000
    spans = await export(record(phases=[Phase("model", 0, 1, name)], usage=Usage(input=10**30)))
    assert len(spans) == 2
    assert all(span.ByteSize() < 2000 for span in spans.values())


@pytest.mark.parametrize(
    ("variables", "kept"),
    [
        ({}, {"None", "True"}),
        ({"OTEL_TRACES_SAMPLER": "always_on"}, {"None", "True", "False"}),
        (
            {"OTEL_TRACES_SAMPLER": "parentbased_traceidratio", "OTEL_TRACES_SAMPLER_ARG": "0"},
            {"True"},
        ),
    ],
)
async def test_sampling(export, record, variables, kept):
    records = [record(event=str(flag), sampled=flag) for flag in (None, True, False)]
    assert set(await export(*records, **variables)) == kept


async def test_a_stuck_collector_fills_only_a_bounded_queue(receiver, environment, record):
    environment(receiver.environment() | {"OTEL_BSP_MAX_QUEUE_SIZE": "10"})
    receiver.answering.clear()
    dropped = []
    traces = TraceExport(set, dropped.append)
    traces.add([record()])
    flushing = asyncio.create_task(traces.flush())
    await asyncio.sleep(0)
    traces.add([record() for _ in range(100)])
    assert sum(dropped) == 90
    receiver.answering.set()
    await flushing
    assert len(receiver.spans) == 11


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(("temporality", "second"), [("cumulative", 5), ("delta", 2)])
async def test_metrics(receiver, environment, record, protocol, temporality, second):
    environment(receiver.environment(protocol))
    environment({"OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE": temporality})
    counting = Counting({})

    async def read():
        return merged([counting.snapshot(), {"stanchion_holds_pending": {(): [4]}}])

    metrics = MetricExport(read, time.time())
    for requests in (3, 2):
        counting.add([record(duration=0.75)] * requests)
        await metrics.flush()
    metrics.shutdown()
    [count] = receiver.metrics["stanchion_requests"].sum.data_points
    [times] = receiver.metrics["stanchion_request_duration_seconds"].histogram.data_points
    [pending] = receiver.metrics["stanchion_holds_pending"].gauge.data_points
    assert attributes(count) == {"agent": "support", "door": "model", "code": "ok"}
    assert (count.as_double, times.count, times.sum) == (second, second, 0.75 * second)
    assert times.bucket_counts[list(times.explicit_bounds).index(1)] == second
    assert pending.as_double == 4
