"""What stands behind the gateway: nginx with fixed answers, and a small server for the rest."""

import asyncio
import json
import sys
from contextlib import contextmanager

from bench.rig import DRIVER, free_port, running
from bench.speed.texts import fresh
from bench.speed.workloads import SCHEMA

CHUNKS = 200
_TEXT = "Your order left the warehouse this morning and should arrive within three working days."
_WORDS = [f" {word}" for word in _TEXT.split()]


def _completion(message, finish):
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "gpt-4o-mini",
        "choices": [
            {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}
        ],
        "usage": {"prompt_tokens": 200, "completion_tokens": 20, "total_tokens": 220},
    }


def _chunk(delta, finish=None):
    choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
    event = {
        "id": "chatcmpl-1",
        "object": "chat.completion.chunk",
        "created": 1,
        "choices": choices,
    }
    return f"data: {json.dumps(event | {'model': 'gpt-4o-mini'})}\n\n"


_CALL = {"name": "read_0", "arguments": '{"query": "late parcel"}'}
_END = _chunk({}, "stop") + "data: [DONE]\n\n"
_ANSWERS = {
    "/v1/chat/completions": _completion({"content": _TEXT}, "stop"),
    "/calling/v1/chat/completions": _completion(
        {"content": None, "tool_calls": [{"id": "call_1", "type": "function", "function": _CALL}]},
        "tool_calls",
    ),
    "/v1/responses": {
        "id": "resp_1",
        "object": "response",
        "status": "completed",
        "output": [
            {
                "id": "msg_1",
                "type": "message",
                "role": "assistant",
                "content": [{"type": "output_text", "text": _TEXT, "annotations": []}],
            }
        ],
        "usage": {"input_tokens": 200, "output_tokens": 20},
    },
    "/v1/messages": {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "claude",
        "content": [{"type": "text", "text": _TEXT}],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 200, "output_tokens": 20},
    },
    "/v1/embeddings": {
        "object": "list",
        "data": [{"object": "embedding", "index": 0, "embedding": [0.0123] * 256}],
        "usage": {"prompt_tokens": 100, "total_tokens": 100},
    },
    "/tool": {"status": "shipped", "note": _TEXT},
}


@contextmanager
def nginx(folder):
    """Yields its URL. Under /streaming it answers with a stream of `CHUNKS` chunks at once."""
    port, places = free_port(), []
    stream = "".join(_chunk({"content": _WORDS[n % len(_WORDS)]}) for n in range(CHUNKS)) + _END
    (folder / "stream").write_text(_chunk({"role": "assistant", "content": ""}) + stream)
    for path, answer in _ANSWERS.items():
        body = json.dumps(answer).replace("\\", "\\\\")
        places.append(
            f"location = {path} {{ default_type application/json; return 200 '{body}'; }}"
        )
    temporary = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {folder}/nginx.pid; error_log stderr;
        events {{ worker_connections 4096; }}
        http {{
            access_log off; keepalive_requests 10000000; client_max_body_size 0;
            {" ".join(f"{name}_temp_path {folder};" for name in temporary)}
            server {{
                listen 127.0.0.1:{port};
                {" ".join(places)}
                location /streaming {{ error_page 418 =200 /stream; return 418; }}
                location = /stream {{ default_type text/event-stream; root {folder}; }}
                location /otlp {{ default_type application/x-protobuf; return 200; }}
            }}
        }}""")
    command = ("nginx", "-e", "stderr", "-c", folder / "nginx.conf")
    with running(command, port, folder / "nginx.log", core=DRIVER):
        yield f"http://127.0.0.1:{port}"


@contextmanager
def small_server(folder):
    """Yields its URL: /mcp is an MCP server, and any other path a stream with pauses."""
    port = free_port()
    command = (
        sys.executable,
        "-m",
        "uvicorn",
        f"{__name__}:app",
        "--port",
        port,
        "--no-access-log",
    )
    with running((*command, "--lifespan", "off"), port, folder / "small.log", core=DRIVER):
        yield f"http://127.0.0.1:{port}"


async def app(scope, receive, send):
    body, more = b"", True
    while more:
        message = await receive()
        body, more = body + message.get("body", b""), message.get("more_body")
    mcp = scope["path"] == "/mcp"
    kind = b"application/json" if mcp else b"text/event-stream"
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", kind)]})
    if not mcp:
        first = _chunk({"role": "assistant", "content": "Hello, "}).encode()
        await send({"type": "http.response.body", "body": first, "more_body": True})
        await asyncio.sleep(0.02)
    answer = json.dumps(_mcp(json.loads(body))) if mcp else _END
    await send({"type": "http.response.body", "body": answer.encode()})


def _mcp(request):
    cached = {"ttlMs": 60_000, "cacheScope": "public"}
    if request["method"] == "server/discover":
        result = {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}, **cached}
    elif request["method"] == "tools/list":
        result = {"tools": [{"name": "read_page", "inputSchema": SCHEMA}], **cached}
    else:
        result = {"content": [{"type": "text", "text": fresh("manual", 300)}]}
    return {
        "jsonrpc": "2.0",
        "id": request.get("id"),
        "result": {"resultType": "complete", **result},
    }
