"""Clients that dawdle, leave, crowd in or send too much, and a model that goes silent."""

import gzip
import json
import re
import resource
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
import zstandard

from support.drill import CHAT, chat, drill, order
from support.gateway import KEY, eventually
from support.model import Say, ToolCall

MB = 1 << 20
LIMITS = {"client_timeout": "1s", "concurrency": 4, "body": 16 * MB}
AGENTS = {"shop": {"key": KEY, "tools": ["*"]}, "watched": {"key": KEY[::-1], "mode": "observe"}}


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    changes = {"limits": LIMITS, "agents": AGENTS}
    with drill(tmp_path_factory.mktemp("clients"), changes=changes) as gateway:
        cap = kilobytes(gateway, "VmData") * 1024 + 512 * MB
        resource.prlimit(gateway.process.pid, resource.RLIMIT_DATA, (cap, cap))
        yield gateway


@pytest.fixture(autouse=True)
def still_serves(gateway):
    yield
    assert gateway.post(CHAT, chat()).status_code == 200
    assert "Traceback" not in gateway.log


def kilobytes(gateway, field):
    status = Path(f"/proc/{gateway.process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+)", status)[1])


def connect(url):
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(20)
    client.connect(("127.0.0.1", httpx.URL(url).port))
    return client


def head(path, length=None, key=KEY):
    size = "transfer-encoding: chunked" if length is None else f"content-length: {length}"
    return f"POST {path} HTTP/1.1\r\nhost: x\r\nx-api-key: {key}\r\n{size}\r\n\r\n".encode()


def whole(path, body, key=KEY):
    data = json.dumps(body).encode()
    return head(path, len(data), key) + data


def is_dropped(client, piece, *, pause=0.0, most=100):
    """Whether the gateway hangs up on a client that keeps sending this."""
    try:
        for _ in range(most):
            client.sendall(piece)
            time.sleep(pause)
    except ConnectionError:
        return True
    return False


@pytest.mark.parametrize("port", ["url", "admin_url"])
def test_a_client_that_never_finishes_its_request_is_dropped(gateway, port):
    beginnings = [
        b"GET /healthz HTTP/1.1\r\nx-slow: ",
        b"GET /healthz HTTP/1.1\r\n\r\nGET /healthz HTTP/1.1\r\nx-slow: ",
        head(CHAT, 1000),
        head("/tools/note", 1000),
        head(CHAT, 1000, "a wrong key"),
        head("/api/holds/1/approve", 1000),
    ]

    def dawdle(beginning):
        with connect(getattr(gateway, port)) as client:
            client.sendall(beginning)
            return is_dropped(client, b" ", pause=0.2)

    with connect(getattr(gateway, port)) as silent, ThreadPoolExecutor(6) as pool:
        assert list(pool.map(dawdle, beginnings)) == [True] * 6
        with suppress(ConnectionResetError):
            assert silent.recv(1) == b""


def test_a_slow_model_and_an_idle_connection_are_not_the_clients_fault(gateway):
    gateway.model.say(Say("OK", delay=2.5))
    with connect(gateway.url) as idle, connect(gateway.url) as waiting:
        idle.sendall(b"GET /healthz HTTP/1.1\r\n\r\n")
        waiting.sendall(whole(CHAT, chat()))
        assert waiting.recv(12) == b"HTTP/1.1 200"
        assert idle.recv(4096).endswith(b'{"status":"ok"}')
        idle.sendall(b"GET /healthz HTTP/1.1\r\n\r\n")
        assert idle.recv(12) == b"HTTP/1.1 200"


def test_a_client_that_stops_reading_a_stream_ends_the_model_call(gateway):
    gateway.model.say(Say("word " * 3 * MB, piece=100_000, fault="stall", fault_at=-2))
    with connect(gateway.url) as client:
        client.sendall(whole(CHAT, chat(stream=True), AGENTS["watched"]["key"]))
        eventually(lambda: not gateway.model.queue and gateway.model.last.abandoned)
        assert is_dropped(client, b"\r\n", pause=0.2)
    [record] = eventually(lambda: [r for r in gateway.records() if r.get("agent") == "watched"])
    assert (record["status"], record["usage"]["estimated"]) == (499, True)


def test_a_reply_that_nobody_reads_is_not_kept(gateway):
    gateway.model.say(Say(body=b" " * 15 * MB, status=400))
    with connect(gateway.url) as client:
        client.sendall(whole(CHAT, chat()))
        assert client.recv(12) == b"HTTP/1.1 400"
        time.sleep(5)
        received = 0
        with suppress(ConnectionResetError):
            while data := client.recv(MB):
                received += len(data)
        assert received < 15 * MB


def test_a_request_that_is_left_unfinished_reaches_nothing(gateway):
    asked, arguments = len(gateway.model.requests), order()
    seen = len(gateway.records())
    for path, body in ((CHAT, chat()), ("/tools/note", arguments)):
        with connect(gateway.url) as client:
            data = json.dumps(body).encode()
            client.sendall(head(path, len(data) + 1) + data)
    eventually(lambda: [r.get("status") for r in gateway.records()[seen:]].count(499) == 2)
    assert (len(gateway.model.requests), gateway.runs("note", arguments)) == (asked, 0)


def test_past_the_concurrency_limit_requests_get_429_until_clients_leave(gateway):
    gateway.model.say(*[Say("One two", fault="stall", fault_at=1)] * 4)
    clients, arguments = [connect(gateway.url) for _ in range(4)], order()
    for client in clients:
        client.sendall(whole(CHAT, chat(stream=True)))
    eventually(lambda: not gateway.model.queue)
    for reply in (gateway.post(CHAT, chat()), gateway.call("note", arguments)):
        assert (reply.status_code, reply.headers["retry-after"]) == (429, "1")
    assert gateway.ready()
    for client in clients:
        client.close()
    eventually(lambda: all(seen.abandoned for seen in list(gateway.model.requests)[-4:]))
    assert gateway.runs("note", arguments) == 0


def test_a_whole_reply_is_charged_in_full_although_its_client_has_left(gateway):
    late = Say("OK", fault="stall", output_tokens=777)
    gateway.model.say(late)
    with connect(gateway.url) as client:
        client.sendall(whole(CHAT, chat()))
        eventually(lambda: not gateway.model.queue)
    late.resume.set()
    eventually(lambda: 777 in [r.get("usage", {}).get("output") for r in gateway.records()])


def test_a_model_that_goes_silent_in_a_call_is_cut_off(gateway):
    models = gateway.config["models"]
    assert gateway.reload(
        gateway.config | {"models": models | {"hasty": models["*"] | {"timeout": "1s"}}}
    )
    arguments, tools = order(), [{"type": "function", "function": {"name": "note"}}]
    gateway.model.say(
        Say("One", [ToolCall("note", arguments)], piece=99, fault="stall", fault_at=-2)
    )
    reply = gateway.post(CHAT, chat(model="hasty", stream=True, tools=tools))
    assert "did not answer in time" in reply.text
    assert arguments["order"] not in reply.text
    eventually(lambda: gateway.model.last.abandoned)


@pytest.mark.parametrize(
    ("beginning", "piece"),
    [
        (b"GET /", b"a"),
        (b"GET / HTTP/1.1\r\nx-long: ", b"a"),
        (b"GET / HTTP/1.1\r\n", b"x-many: a\r\n"),
        (head(CHAT, key="a wrong key") + b"0\r\n", b"x-trailer: a\r\n"),
        (b"", b"GET /healthz HTTP/1.1\r\n\r\n"),
    ],
    ids=["path", "header", "headers", "trailers", "pipeline"],
)
def test_endless_headers_are_cut_off_before_they_fill_memory(gateway, beginning, piece):
    with connect(gateway.url) as client:
        client.sendall(beginning)
        assert is_dropped(client, piece * (MB // len(piece)), most=16)


@pytest.mark.parametrize("path", [CHAT, "/tools/note", "/mcp"])
def test_input_past_the_limit_is_refused_under_a_memory_cap(gateway, path):
    for beginning in (head(path, 1 << 40), head(path) + b"ffffffff\r\n" + b" " * 17 * MB):
        with connect(gateway.url) as client:
            client.sendall(beginning)
            assert client.recv(12) == b"HTTP/1.1 413"
    for name, compress in (("gzip", gzip.compress), ("zstd", zstandard.compress)):
        headers = {"content-encoding": name, "content-type": "application/json"}
        four_gigabytes = compress(b" " * MB) * 4096
        assert (
            gateway.request("POST", path, content=four_gigabytes, headers=headers).status_code
            == 413
        )
    nested = gateway.request(
        "POST", path, content=b'{"a":' * MB, headers={"content-type": "application/json"}
    )
    assert nested.status_code == 400
