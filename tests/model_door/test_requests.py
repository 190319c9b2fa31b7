"""Keys, routes, limits, fidelity and upstream failures."""

import gzip
import json
import socket
import time

import anthropic
import openai
import pytest
import zstandard

from stanchion.config.lookup import key_hash
from support.gateway import TOKEN, eventually
from support.model import Say, ToolCall

HELLO = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
CHAT = "/v1/chat/completions"
LIMIT = 200_000
NOT_LISTENING = socket.socket()


def CONFIG(model):  # noqa: N802
    NOT_LISTENING.bind(("127.0.0.1", 0))
    nobody = f"http://127.0.0.1:{NOT_LISTENING.getsockname()[1]}/v1"
    at = {"base_url": model.openai_url}
    return {
        "limits": {"body": LIMIT},
        "tools": {"read": {"risk": "read"}},
        "models": {
            "alias": {**at, "model": "the-real-name"},
            "gone": {"base_url": nobody},
            "slow": {**at, "timeout": "300ms"},
            "own": {**at, "forward_credential": True},
        },
        "agents": {
            "plain": {"tools": ["read"], "pii": {"note": False}},
            "narrow": {"models": ["alias"], "key": [], "key_sha256": key_hash("hashed-key")},
            "signed": {"user": {"jwt": {"secret": "s" * 32, "audience": "shop"}}},
        },
    }


REGO = """package stanchion.rules

deny contains "staff only" if {
	input.agent == "signed"
	not "staff" in input.user.roles
}
"""


def post(gateway, body=HELLO, path=CHAT, key="key-of-plain", **options):
    return gateway.post(path, body, key=key, **options)


def post_bytes(gateway, content, **headers):
    return gateway.request("POST", CHAT, key="key-of-plain", content=content, headers=headers)


def test_no_key_no_entry_in_each_callers_own_shape(gateway, model):
    for key in ("wrong", TOKEN, key_hash("hashed-key")):
        reply = post(gateway, key=key)
        assert (reply.status_code, reply.json()["error"]["code"]) == (401, "invalid_api_key")
    assert post(gateway, path="/v1/messages", key="wrong").json()["type"] == "error"
    assert gateway.admin("GET", "/api/holds", token="key-of-plain").status_code == 401
    assert not model.requests
    assert post(gateway, key="wrong", headers={"x-api-key": "key-of-plain"}).status_code == 200
    assert model.last.headers["authorization"] == "Bearer provider-key-0123456789"
    assert "key-of-plain" not in str(model.last.headers)


def test_the_model_allowlist_and_list(gateway, model):
    client = gateway.openai("hashed-key")
    assert [entry.id for entry in client.models.list()] == ["alias"]
    assert [entry.id for entry in gateway.anthropic("hashed-key").models.list()] == ["alias"]
    assert client.models.retrieve("alias").id == "alias"
    assert post(gateway, key="hashed-key").status_code == 403
    post(gateway, {**HELLO, "model": "alias"}, key="hashed-key")
    assert [seen.body["model"] for seen in model.requests] == ["the-real-name"]


def test_a_callers_own_credential_is_forwarded_and_the_gateway_key_never(gateway, model):
    body = {**HELLO, "model": "own"}
    assert "x-stanchion-key" in post(gateway, body).text
    post(gateway, body, key="their-own", headers={"x-stanchion-key": "key-of-plain"})
    [seen] = model.requests
    assert seen.headers["authorization"] == "Bearer their-own"
    assert "key-of-plain" not in str(seen.headers)


def test_the_end_user_comes_from_a_verified_token(gateway):
    import jwt

    def status(secret="s" * 32, algorithm="HS256", **changes):
        claims = {"sub": "ann", "aud": "shop", "exp": time.time() + 60, "roles": ["staff"]}
        headers = {"x-stanchion-user-token": jwt.encode(claims | changes, secret, algorithm)}
        return post(gateway, key="key-of-signed", headers=headers).status_code

    assert (status(), status(roles=["guest"])) == (200, 403)
    assert {status("t" * 32), status(exp=1), status(aud="x"), status(None, "none")} == {401}
    assert post(gateway, key="key-of-signed").status_code == 401


@pytest.mark.parametrize(
    ("method", "path"),
    [("POST", "/v1/completions"), ("POST", "/v1/files"), ("GET", CHAT), ("POST", f"{CHAT}/x")],
)
def test_a_route_that_is_not_guarded_is_refused(gateway, model, method, path):
    reply = gateway.request(method, path, key="key-of-plain", json=HELLO)
    assert reply.status_code == 404
    assert "not guarded" in reply.text
    assert not model.requests


def test_what_no_guard_changed_arrives_unchanged(gateway, model):
    message = {"role": "user", "content": "Half an emoji \ud83d", "cache_control": {"type": "x"}}
    sent = {"model": "m", "messages": [message], "seed": 2**80, "new": {"a": [1.5, None]}}
    answer = {"role": "assistant", "content": "Hi \ud83d", "reasoning_content": "Hm", "n": 2**80}
    reply = {"id": "c", "choices": [{"index": 0, "message": answer}], "vendor": {"x": 1}}
    model.say(Say(body=reply, headers={"x-request-id": "theirs", "set-cookie": "a=b"}))
    got = post_bytes(gateway, json.dumps(sent))
    assert (model.last.body, got.json()) == (sent, reply)
    assert (got.headers["x-request-id"], got.headers.get("set-cookie")) == ("theirs", None)


def test_a_duplicate_key_means_one_thing(gateway, model):
    first = '{"model": "m", "messages": [{"role": "user", "content": "ann@example.org"'
    post_bytes(gateway, first + ', "content": "Hi"}]}')
    assert b"ann@" not in model.last.raw


@pytest.mark.parametrize(("name", "pack"), [("gzip", gzip.compress), ("zstd", zstandard.compress)])
def test_compressed_bodies_are_read_and_limited(gateway, model, name, pack):
    headers = {"content-encoding": name}
    assert post_bytes(gateway, pack(json.dumps(HELLO).encode()), **headers).status_code == 200
    assert post_bytes(gateway, pack(b" " * 100 * LIMIT), **headers).status_code == 413
    assert post_bytes(gateway, b"not packed", **headers).status_code == 400


@pytest.mark.parametrize(
    ("content", "status"),
    [
        (b" " * (LIMIT + 1), 413),
        (iter([b" " * LIMIT, b" "]), 413),
        (b"[" * 100_000, 400),
        (json.dumps(HELLO)[:-1] + ', "x": ' + "[" * 200 + "]" * 200 + "}", 400),
        (json.dumps(HELLO)[:-1] + ', "x": NaN}', 400),
        (b'{"model": "m", "messages": "\xff"}', 400),
        (b'{"model": "m", "messages": [7]}', 400),
        (b"", 400),
    ],
    ids=["large", "large in chunks", "deep", "nested", "NaN", "not UTF-8", "shape", "empty"],
)
def test_bad_input_gets_a_clear_error(gateway, model, content, status):
    reply = post_bytes(gateway, content)
    assert (reply.status_code, reply.headers["x-should-retry"]) == (status, "false")
    assert reply.json()["error"]["message"]
    assert not model.requests


def test_an_upstream_error_arrives_as_it_is(talk, model):
    model.say(Say("Slow down", status=429, headers={"retry-after": "7"}))
    with pytest.raises(
        (openai.RateLimitError, anthropic.RateLimitError), match="Slow down"
    ) as error:
        talk().ask("Hi")
    assert error.value.response.headers["retry-after"] == "7"


def test_an_upstream_that_is_gone_silent_or_garbled_is_named(gateway, model):
    model.say(Say(fault="stall"), Say(body=b"<html>"), Say(fault="reset"))
    replies = [post(gateway, {**HELLO, "model": name}) for name in ("gone", "slow", "m", "m")]
    assert [reply.status_code for reply in replies] == [502, 504, 502, 502]
    assert "cannot be reached" in replies[0].json()["error"]["message"]


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
@pytest.mark.parametrize("fault", ["cut", "reset", "error"])
def test_a_broken_stream_is_an_error_and_releases_no_call(gateway, model, api, fault):
    model.say(Say("Text", [ToolCall("read", {"mark": "ARGS"})], fault=fault, fault_at=-3))
    tool = {"name": "read", "input_schema": {"type": "object"}}
    path, body = {
        "chat": (CHAT, {**HELLO, "tools": [{"type": "function", "function": {"name": "read"}}]}),
        "responses": (
            "/v1/responses",
            {"model": "m", "input": "Hi", "tools": [{"type": "function", "name": "read"}]},
        ),
        "messages": (
            "/v1/messages",
            {**HELLO, "model": "claude", "max_tokens": 9, "tools": [tool]},
        ),
    }[api]
    reply = post(gateway, {**body, "stream": True}, path)
    assert "ARGS" not in reply.text
    assert '"error"' in reply.text


def test_clients_that_leave_while_chunks_arrive_free_the_upstream(gateway, model):
    model.default = lambda _: Say("word " * 100, fault="stall", fault_at=20)
    body = json.dumps({**HELLO, "stream": True})
    head = f"POST {CHAT} HTTP/1.1\r\nhost: x\r\nx-api-key: key-of-plain\r\n"
    for number in range(200):
        with socket.create_connection(("127.0.0.1", int(gateway.url.split(":")[2]))) as client:
            client.sendall(f"{head}content-length: {len(body)}\r\n\r\n{body}".encode())
            client.recv(100)
            time.sleep(number % 20 / 10_000)
    eventually(lambda: all(seen.abandoned for seen in model.requests))


def test_a_conversation_goes_on_when_its_thinking_no_longer_fits(chat, model):
    conversation = chat(api="messages")
    model.say(Say("One", thinking="Hm"), Say("Invalid `signature` in `thinking` block", status=400))
    conversation.ask("Hi")
    assert conversation.ask("More").text == "OK"
    assert ["Hm" in seen.text for seen in model.requests] == [False, True, False]


def test_every_request_ends_in_an_audit_record(gateway, model):
    model.say(Say(status=500))
    replies = [post(gateway), post(gateway), post(gateway, key="no"), post(gateway, [])]
    wanted = {reply.headers["x-stanchion-request"] for reply in replies}
    files = gateway.folder / "state" / "audit"
    eventually(
        lambda: all(i in "".join(f.read_text() for f in files.glob("*.jsonl")) for i in wanted)
    )
    assert gateway.cli("audit", "verify").returncode == 0
