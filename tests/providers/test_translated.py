"""Through LiteLLM, with the scripted model playing the provider.

Loading LiteLLM takes seconds, so all of these share one gateway.
"""

import json
import re
import socket
import ssl
import struct
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import anthropic
import httpx
import openai
import pytest
import trustme

from support.gateway import KEY, GatewayProcess, eventually
from support.model import Say, ToolCall
from support.talk import GRID, GRID_IDS, Talk

EMAIL = "maria.lopez@example.org"
PROVIDER_KEY = "provider-key-0123456789"
AWS_SECRET = "aws-secret-0123456789"
API_ERRORS = (openai.APIError, anthropic.APIError)
GREETING = [{"role": "user", "content": "Hello"}]
BODIES = {
    "/v1/chat/completions": {"messages": GREETING},
    "/v1/responses": {"input": "Hello"},
    "/v1/messages": {"messages": GREETING, "max_tokens": 100},
}


@pytest.fixture(scope="module")
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.fixture(scope="module")
def private(model_server, tmp_path_factory):
    """The scripted model's Messages and Chat behind a certificate of a private authority."""

    class Relay(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            reply = httpx.post(model_server.url + self.path, content=body, trust_env=False)
            self.send_response(200)
            self.send_header("content-type", reply.headers["content-type"])
            self.send_header("content-length", str(len(reply.content)))
            self.end_headers()
            self.wfile.write(reply.content)

    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    ca_file = tmp_path_factory.mktemp("tls") / "ca.pem"
    authority.cert_pem.write_to_path(ca_file)
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port, str(ca_file)
        server.shutdown()


@pytest.fixture(scope="module")
def gateway(model_server, closed_port, private, tmp_path_factory):
    port, ca_file = private
    common = {"api_key": PROVIDER_KEY, "price": {"input": 1, "output": 2, "cached": 0.5}}

    def both(name, url=model_server.url, **settings):
        return {
            f"{name}-anthropic": {"api": "anthropic", "base_url": url, **common, **settings},
            f"{name}-openai": {"api": "openai", "base_url": f"{url}/v1", **common, **settings},
        }

    def through(name, base=model_server.url, **parameters):
        return {"litellm": {"model": name, "api_base": base, **parameters}}

    aws = {"aws_access_key_id": "AKIDTEST", "aws_secret_access_key": AWS_SECRET}
    config = {
        "models": {
            **both("plain", headers={"x-team": "support-desk"}),
            **both("down", f"http://127.0.0.1:{closed_port}", fallbacks=["plain-openai"]),
            **both("lonely", f"http://127.0.0.1:{closed_port}"),
            **both("flaky", fallbacks=["plain-anthropic"]),
            **both("slow", timeout=2),
            **both("forwarding", api_key=None, forward_credential=True),
            **both("keyless", api_key=None),
            **both("private", f"https://127.0.0.1:{port}", ca_file=ca_file),
            **both("untrusted", f"https://127.0.0.1:{port}"),
            "together": through(
                "together_ai/openai/gpt-oss-20b", model_server.openai_url, api_key="k"
            ),
            "claude": through("anthropic/claude-sonnet-4-5", api_key="k"),
            "gemini": through("gemini/gemini-2.5-flash", api_key="k"),
            "nova": through("bedrock/amazon.nova-lite-v1:0", aws_region_name="us-east-1", **aws),
            "gpt": through("openai/gpt-4o", model_server.openai_url, api_key="k"),
            "toolless": through("nscale/Qwen/QwQ-32B", model_server.openai_url, api_key="k"),
            "vllm/*": through("hosted_vllm/*", model_server.openai_url),
        },
        "tools": {"lookup": {"risk": "read"}},
        "agents": {"a": {"key": KEY, "tools": ["lookup", "mcp"]}},
    }
    env = {
        "PYTHONPATH": str(Path(__file__).with_name("watch")),
        "ALLOWED_PORTS": f"{model_server.url.rpartition(':')[2]} {closed_port} {port}",
        **{f"{name}_API_KEY": "key-of-the-environment" for name in ("OPENAI", "ANTHROPIC")},
    }
    with GatewayProcess(tmp_path_factory.mktemp("gateway"), config, env=env) as process:
        assert "STRAY" not in process.log
        yield process


@pytest.fixture(autouse=True)
def quiet(gateway):
    """LiteLLM connects nowhere else, and prints nothing."""
    seen = len(gateway.log)
    yield
    assert not re.sub(r".* is withheld from .*\n.*\n", "", gateway.log[seen:])


@pytest.fixture(params=GRID, ids=GRID_IDS)
def talk(request, gateway, model):
    """A conversation with a native entry of the API that the caller does not speak."""
    api, stream = request.param

    def start(name="plain", exact=False, **options):
        conversation = Talk(gateway, api, stream, **options)
        other = "openai" if api == "messages" else "anthropic"
        conversation.model = name if exact else f"{name}-{other}"
        return conversation

    return start


def placeholder(seen):
    start = seen.text.rindex("<EMAIL_ADDRESS_")
    return seen.text[start : seen.text.index(">", start) + 1]


def last_step(gateway, answer):
    return eventually(lambda: gateway.timeline(answer.session))[-1]


@pytest.mark.parametrize("name", ["plain", "together", "claude"])
def test_a_tool_loop_is_redacted_restored_and_governed(talk, model, name):
    conversation = talk(name, name != "plain", tools=["lookup", "erase"], system="Be brief.")

    def propose(seen):
        calls = [ToolCall("erase", {}), ToolCall("lookup", {"email": placeholder(seen)})]
        return Say(f"Looking up {placeholder(seen)}.", calls)

    model.say(propose, "Found her.")
    answer = conversation.ask(f"Find {EMAIL}")
    assert answer.calls == [("lookup", {"email": EMAIL})]
    assert answer.text.startswith(f"Looking up {EMAIL}.")
    assert "erase" in answer.text
    assert conversation.give(f"{EMAIL} has two orders").text.startswith("Found her.")
    assert f"{placeholder(model.last)} has two orders" in model.last.results
    for seen in model.requests:
        assert EMAIL not in seen.text
        assert "Be brief." in seen.text
        assert seen.tools == ["lookup"]


def test_the_entry_gives_the_key_and_headers(talk, model):
    talk().ask("Hello")
    sent = model.last.headers
    assert PROVIDER_KEY in (sent.get("x-api-key") or sent["authorization"])
    assert sent["x-team"] == "support-desk"
    assert KEY not in str(sent)


def test_a_forwarded_credential_is_the_callers(talk, model):
    talk("forwarding", key="the-callers-own", headers={"x-stanchion-key": KEY}).ask("Hello")
    assert "the-callers-own" in str(model.last.headers)
    assert KEY not in str(model.last.headers)


def test_an_entry_without_a_key_borrows_none(talk, model):
    talk("keyless").ask("Hello")
    assert "key-of-the-environment" not in str(model.last.headers)


def test_a_private_certificate_needs_its_ca_file(talk, model):
    assert talk("private").ask("Hello").text == "OK"
    with pytest.raises(API_ERRORS, match="ca_file"):
        talk("untrusted").ask("Hello")
    assert len(model.requests) == 1


def test_cached_tokens_are_priced(talk, gateway, model):
    model.say(Say("Hi", input_tokens=1000, cached_tokens=600, output_tokens=50))
    step = last_step(gateway, talk().ask("Hello"))
    assert step["usage"] == {"input": 1000, "output": 50, "cached": 600}
    assert step["cost_usd"] == pytest.approx((400 * 1 + 600 * 0.5 + 50 * 2) / 1e6)


def test_reasoning_tokens_are_counted(talk, gateway, model):
    model.say(Say("Hi", thinking="Let me see.", output_tokens=50, reasoning_tokens=30))
    conversation = talk("together", True)
    usage = last_step(gateway, conversation.ask("Hello"))["usage"]
    assert usage["output"] == 50
    if conversation.api != "messages":  # LiteLLM gives no breakdown there
        assert usage["reasoning"] == 30


@pytest.mark.parametrize("stream", [False, True])
def test_a_thinking_signature_comes_back_through_responses(gateway, model, stream):
    conversation = Talk(gateway, "responses", stream, tools=["lookup"])
    conversation.model = "plain-anthropic"
    model.say(Say(thinking="I should look.", calls=[ToolCall("lookup")]))
    conversation.ask("Hello")
    conversation.give("Nothing")
    thought = {"type": "thinking", "thinking": "I should look.", "signature": "c2lnbmVk"}
    assert model.last.body["messages"][1]["content"][0] == thought


@pytest.mark.parametrize("status", [401, 429, 529])
def test_an_error_keeps_its_status_and_is_not_retried(talk, model, status):
    model.say(Say(f"No luck with {PROVIDER_KEY}", status=status, headers={"retry-after": "7"}))
    with pytest.raises(API_ERRORS, match="No luck") as caught:
        talk().ask("Hello")
    response = caught.value.response
    assert response.status_code == status
    assert response.json()["error"]["type"]
    assert response.headers["retry-after"] == "7"
    assert PROVIDER_KEY not in response.text
    assert len(model.requests) == 1


def test_a_redirect_is_not_followed(talk, model):
    model.say(Say(status=307, headers={"location": f"{model.url}/elsewhere"}))
    with pytest.raises(API_ERRORS):
        talk().ask("Hello")
    assert len(model.requests) == 1


def test_an_unreachable_provider_is_named_or_replaced(talk):
    with pytest.raises(API_ERRORS, match="cannot be reached"):
        talk("lonely").ask("Hello")
    assert talk("down").ask("Hello").text == "OK"


@pytest.mark.parametrize(
    "failure", [Say(status=503), Say("Hi", fault="reset"), Say("Hi", fault="reset", fault_at=0)]
)
def test_a_failure_before_the_first_byte_falls_back(talk, model, failure):
    model.say(failure, "From the fallback")
    assert talk("flaky").ask("Hello").text == "From the fallback"
    assert [seen.body["model"][:5] for seen in model.requests] == ["flaky", "plain"]


@pytest.mark.parametrize("fault", ["cut", "reset", "error"])
def test_a_reply_that_breaks_off_is_an_error(talk, model, fault):
    model.say(Say("A long answer that never reaches its end.", fault=fault, fault_at=5))
    conversation = talk()
    if not conversation.stream:
        model.queue[0].fault_at = 1
    with pytest.raises((*API_ERRORS, RuntimeError)):
        conversation.ask("Hello")
    assert len(model.requests) == 1


@pytest.mark.parametrize("fault_at", [None, 5])
def test_silence_times_out_and_the_call_is_dropped(gateway, model, fault_at):
    model.say(Say("A long answer that never reaches its end.", fault="stall", fault_at=fault_at))
    body = {"model": "slow-anthropic", "messages": GREETING, "stream": True}
    assert "did not answer in time" in gateway.post("/v1/chat/completions", body).text
    eventually(lambda: model.last.abandoned)


@pytest.mark.parametrize("path", BODIES)
def test_a_caller_who_leaves_ends_the_call(gateway, model, path):
    model.say(Say("A long answer that never reaches its end. " * 3, fault="stall", fault_at=12))
    body = {"model": "together", "stream": True, **BODIES[path]}
    headers = {"x-api-key": KEY}
    with httpx.stream("POST", gateway.url + path, json=body, headers=headers) as response:
        assert next(line for line in response.iter_lines() if "long" in line)
    eventually(lambda: model.last.abandoned)


@pytest.mark.parametrize("path", BODIES)
def test_a_caller_sets_none_of_litellms_parameters(gateway, model, closed_port, path):
    own = {
        **dict.fromkeys(("api_base", "base_url"), f"http://127.0.0.1:{closed_port}"),
        **dict.fromkeys(("api_key", "mock_response", "aws_region_name"), "planted"),
        **{key: {"x": "planted"} for key in ("extra_headers", "headers", "extra_body", "metadata")},
        "custom_llm_provider": "openai",
        "success_callback": ["langfuse"],
        "model_list": [{"model_name": "planted"}],
    }
    model.say("From the provider")
    response = gateway.post(path, {"model": "together", **BODIES[path], **own})
    assert "From the provider" in response.text
    assert "planted" not in f"{model.last.headers} {model.last.body}"


def test_what_cannot_be_translated_is_refused(gateway, model):
    def refusal(path="/v1/responses", **fields):
        response = gateway.post(path, {"model": "claude", "input": "Hello", **fields})
        assert response.status_code == 400
        return response.json()["error"]["message"]

    first = gateway.post("/v1/responses", {"model": "claude", "input": "Hello"}).json()
    assert "whole conversation" in refusal(previous_response_id=first["id"])
    assert "whole conversation" in refusal(prompt={"id": "pmpt_1"})
    server = {"type": "mcp", "server_label": "x", "server_url": "litellm_proxy"}
    assert "`mcp`" in refusal(tools=[server])
    assert "compacted" in refusal("/v1/responses/compact")
    assert "name" in refusal(model="vllm/../other")
    assert len(model.requests) == 1


def test_neither_tools_nor_the_output_limit_are_dropped(gateway, model):
    conversation = Talk(gateway, "chat", False)
    conversation.model, conversation.options = "toolless", {"max_completion_tokens": 77}
    conversation.ask("Hello")
    assert model.last.body["max_tokens"] == 77
    conversation.tools = {"lookup": "A tool."}
    with pytest.raises(openai.BadRequestError, match="`tools` cannot be used"):
        conversation.ask("Look it up")


def test_a_provider_that_stores_responses_continues_them(gateway, model):
    first = gateway.openai().responses.create(model="gpt", input="Hello")
    gateway.openai().responses.create(model="gpt", input="More", previous_response_id=first.id)
    assert len(model.last.body["previous_response_id"]) == len("resp_") + 24


def test_an_image_url_is_not_fetched(gateway, model):
    picture = {"type": "image_url", "image_url": {"url": f"{model.url}/picture"}}
    for name in ("nova", "gemini"):
        body = {"model": name, "messages": [{"role": "user", "content": [picture]}]}
        response = gateway.post("/v1/chat/completions", body)
        assert "Send its content instead" in response.text
    assert not model.requests


def test_tokens_are_counted_without_a_call(gateway, model):
    def count(words):
        said = [{"role": "user", "content": "word " * words}]
        counted = gateway.anthropic().messages.count_tokens(model="vllm/llama-3", messages=said)
        return counted.input_tokens

    assert count(1010) - count(10) == pytest.approx(1000, rel=0.05)
    assert gateway.openai().responses.input_tokens.count(model="claude", input="Hi").input_tokens
    assert not model.requests


@pytest.mark.parametrize("name", ["gpt", "vllm/e5"])
def test_embeddings(gateway, model, name):
    reply = gateway.openai().embeddings.create(model=name, input=[EMAIL, "two"])
    assert [row.embedding for row in reply.data] == [[0.25, -0.5, 1.0]] * 2
    assert reply.usage.prompt_tokens == 10
    assert EMAIL not in model.last.text


def gemini(seen):
    call = {"functionCall": {"name": "lookup", "args": {"email": placeholder(seen)}}}
    candidate = {"content": {"role": "model", "parts": [call]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    body = {"candidates": [candidate], "usageMetadata": usage}
    return Say(events=[body]) if "stream" in seen.path else Say(body=body)


def converse(seen):
    call, arguments = {"toolUseId": "tooluse_1", "name": "lookup"}, {"email": placeholder(seen)}
    usage = {"inputTokens": 100, "outputTokens": 10, "totalTokens": 110}
    if "stream" not in seen.path:
        message = {"role": "assistant", "content": [{"toolUse": {**call, "input": arguments}}]}
        return Say(body={"output": {"message": message}, "stopReason": "tool_use", "usage": usage})
    first = {"contentBlockIndex": 0}
    events = {
        "messageStart": {"role": "assistant"},
        "contentBlockStart": {**first, "start": {"toolUse": call}},
        "contentBlockDelta": {**first, "delta": {"toolUse": {"input": json.dumps(arguments)}}},
        "contentBlockStop": first,
        "messageStop": {"stopReason": "tool_use"},
        "metadata": {"usage": usage, "metrics": {"latencyMs": 1}},
    }
    kind = {"content-type": "application/vnd.amazon.eventstream"}
    return Say(events=[aws_event(*event) for event in events.items()], headers=kind)


def aws_event(kind, event):
    def summed(data):
        return data + struct.pack(">I", zlib.crc32(data))

    headers = b"".join(
        bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value
        for name, value in ((b":event-type", kind.encode()), (b":message-type", b"event"))
    )
    rest = headers + json.dumps(event).encode()
    return summed(summed(struct.pack(">II", len(rest) + 16, len(headers))) + rest)


@pytest.mark.parametrize(("name", "speak"), [("gemini", gemini), ("nova", converse)])
def test_providers_with_an_api_of_their_own(talk, gateway, model, name, speak):
    conversation = talk(name, True, tools=["lookup"])
    model.say(speak)
    answer = conversation.ask(f"Find {EMAIL}")
    assert answer.calls == [("lookup", {"email": EMAIL})]
    assert EMAIL not in json.dumps(model.last.body)
    step = last_step(gateway, answer)
    assert step["usage"] == {"input": 100, "output": 10}
    assert step["cost_usd"] > 0
