"""Traces of a running gateway."""

import fcntl
import os
import pty
import re
import select
import socket
import subprocess
import termios
from contextlib import contextmanager

import httpx2
import pyte
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from support.gateway import KEY, GatewayProcess, eventually, models_at
from support.metrics import Scrape
from support.model import ModelServer, Say, ToolCall
from support.otlp import attributes
from support.redis import free_port
from support.tool_door import data, stdio_server

TRACE, CALLER = "ab" * 16, "cd" * 8
TRACED = {"traceparent": f"00-{TRACE}-{CALLER}-01"}
EMAIL = "ada.lovelace@example.com"
SEND = {"type": "function", "function": {"name": "send_email", "parameters": {"type": "object"}}}
ASK = {"model": "m", "messages": [{"role": "user", "content": f"Write to {EMAIL}."}]}
PROMPTLY = {"OTEL_BSP_SCHEDULE_DELAY": "50"}


@pytest.fixture
def model():
    with ModelServer() as model:
        yield model


@pytest.fixture
def config(model):
    return {"models": models_at(model), "agents": {"support": {"key": KEY, "tools": ["*"]}}}


def tree(spans, parent):
    children = [span for span in spans if span.parent_span_id.hex() == parent]
    return {span.name: tree(spans, span.span_id.hex()) for span in children}


def test_a_held_call_joins_the_callers_trace_and_leaves_no_value_in_it(
    tmp_path, config, model, receiver
):
    content = {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "SPAN_ONLY"}
    model.say(lambda seen: Say(calls=[ToolCall("send_email", {"text": seen.said[0]})]))
    with GatewayProcess(tmp_path, config, env=receiver.environment("grpc") | content) as gateway:
        asked = gateway.openai(default_headers=TRACED).chat.completions.with_streaming_response
        with asked.create(**ASK, tools=[SEND], stream=True) as reply:
            [hold] = eventually(gateway.holds)
            gateway.decide(hold["id"])
            assert EMAIL in reply.text()
    # Only the stop has flushed these.
    assert receiver.metrics["stanchion_holds"].sum.data_points[0].as_double == 1
    assert {span.trace_id.hex() for span in receiver.spans} == {TRACE}
    assert tree(receiver.spans, CALLER) == {
        "/v1/chat/completions": {
            "apply_guardrail input": {},
            "chat m": {},
            "apply_guardrail behavior": {},
            "await_approval send_email": {},
            "hold send_email": {},
            "apply_guardrail output": {},
        }
    }
    [chat] = [span for span in receiver.spans if span.name == "chat m"]
    assert model.last.headers["traceparent"] == f"00-{TRACE}-{chat.span_id.hex()}-01"
    assert "Write to <EMAIL_ADDRESS_" in attributes(chat)["gen_ai.input.messages"]
    assert EMAIL not in str(receiver.requests)
    assert KEY not in str(receiver.requests)


async def test_an_mcp_call_is_traced_from_meta_to_meta(tmp_path, config, receiver):
    config |= {"mcp_servers": {"shop": stdio_server("shop")}, "tools": {"*": {"risk": "read"}}}
    with GatewayProcess(tmp_path, config, env=receiver.environment()) as gateway:
        async with (
            httpx2.AsyncClient(headers={"x-api-key": KEY}, timeout=60) as http,
            Client(streamable_http_client(f"{gateway.url}/mcp", http_client=http)) as client,
        ):
            passed_on, _ = data(await client.call_tool("whoami", meta=TRACED))["traces"]
    assert tree(receiver.spans, CALLER) == {
        "tools/call whoami": {
            "apply_guardrail behavior": {},
            "tools/call whoami": {},
            "apply_guardrail input": {},
        }
    }
    [sent] = [span for span in receiver.spans if span.kind == span.SPAN_KIND_CLIENT]
    assert passed_on == f"00-{TRACE}-{sent.span_id.hex()}-01"


def test_a_caller_that_does_not_trace_gets_one_trace_for_each_session(tmp_path, config, receiver):
    with GatewayProcess(tmp_path, config, env=receiver.environment()) as gateway:
        for session in ("one", "two", "one"):
            gateway.post("/v1/chat/completions", ASK, headers={"x-stanchion-session": session})
    roots = [span for span in receiver.spans if not span.parent_span_id]
    assert [span.trace_id == roots[0].trace_id for span in roots] == [True, False, True]
    assert "Write to" not in str(receiver.requests)


def test_requests_are_answered_while_the_collector_hangs(tmp_path, config, receiver):
    receiver.answering.clear()
    settings = receiver.environment() | PROMPTLY | {"OTEL_BSP_MAX_QUEUE_SIZE": "4"}
    with GatewayProcess(tmp_path, config, env=settings) as gateway:
        for _ in range(20):
            assert gateway.post("/v1/chat/completions", ASK).status_code == 200
        assert Scrape(gateway.admin("GET", "/metrics").text)("traces_dropped_total") >= 12
        assert receiver.requests == []
        receiver.answering.set()
        eventually(lambda: receiver.spans)


@contextmanager
def viewer():
    """otel-tui: the OpenTelemetry Collector's own receiver, with a screen that we can read."""
    ports = {"grpc": free_port(), "http/protobuf": free_port()}
    ours, theirs = pty.openpty()
    screen = pyte.Screen(220, 50)
    termios.tcsetwinsize(theirs, (screen.lines, screen.columns))
    terminal = pyte.ByteStream(screen)

    def shows(pattern, keys=b""):
        def shown():
            while select.select([ours], [], [], 0.1)[0]:
                terminal.feed(os.read(ours, 1 << 16))
            return re.search(pattern, "\n".join(screen.display), re.DOTALL)

        os.write(ours, keys)
        try:
            eventually(shown, message=f"the viewer does not show {pattern}")
        finally:
            print(*screen.display[:20], sep="\n")

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", ports["http/protobuf"])) == 0

    command = ["otel-tui", "--host=127.0.0.1", "--disable-internal-metrics"]
    with subprocess.Popen(
        [*command, f"--grpc={ports['grpc']}", f"--http={ports['http/protobuf']}"],
        stdin=theirs,
        stdout=theirs,
        env={"PATH": os.environ["PATH"], "TERM": "xterm-256color", "LANG": "C.UTF-8"},
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    ) as process:
        try:
            shows("Traces")
            eventually(listens)
            yield ports, shows
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def test_a_real_receiver_draws_the_spans_under_their_parent(tmp_path, config):
    with viewer() as (ports, shows):
        settings = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{ports['http/protobuf']}",
            "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT": f"http://127.0.0.1:{ports['grpc']}",
            "OTEL_EXPORTER_OTLP_METRICS_PROTOCOL": "grpc",
        }
        with GatewayProcess(tmp_path, config, env=settings) as gateway:
            gateway.post("/v1/chat/completions", ASK).raise_for_status()
        shows("/v1/chat/completions")
        shows(
            "▼/v1/chat/completions.*└ apply_guardrail input.*└ chat m.*└ apply_guardrail output",
            keys=b"\r",
        )
        shows(r"Traces \(t\)", keys=b"\x1b")
        shows("stanchion_", keys=b"\t")
