"""Stopping, several workers, TLS, and changing keys while traffic flows."""

import os
import signal
import socket
import ssl
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httpx
import pytest

from support.drill import (
    CHAT,
    STORES,
    all_gone,
    chat,
    descendants,
    drill,
    holds_in,
    order,
    released_in,
)
from support.gateway import KEY, TOKEN, eventually
from support.metrics import Scrape
from support.model import Say
from support.tools import ToolService


def refuses_connections(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", httpx.URL(url).port)) != 0


def test_a_drain_finishes_streams_writes_and_holds_and_then_cuts_off_the_rest(tmp_path):
    changes = {"limits": {"drain": "5s"}, "holds": {"wait": "30s"}}
    with drill(tmp_path, changes=changes) as gateway, ThreadPoolExecutor() as pool:
        slow, endless = (Say("One two three", fault="stall", fault_at=2) for _ in range(2))
        streams = []
        for answer in (slow, endless):
            gateway.model.say(answer)
            streams.append(pool.submit(gateway.post, CHAT, chat(stream=True)))
            eventually(lambda: not gateway.model.queue)
        refund, note = order(), order(sleep=2)
        waiting = pool.submit(gateway.propose, refund)
        [hold] = eventually(gateway.holds)
        write = pool.submit(gateway.call, "note", note)
        eventually(lambda: gateway.runs("note", note))
        children = descendants(gateway.process.pid)

        gateway.process.terminate()
        eventually(lambda: refuses_connections(gateway.url))
        slow.resume.set()
        assert gateway.decide(hold["id"]).status_code == 200

        assert streams[0].result().text.endswith("data: [DONE]\n\n")
        assert write.result().json()["status"] == "ok"
        assert released_in(waiting.result()) == [refund]
        assert isinstance(streams[1].exception(), httpx.RemoteProtocolError)
        assert gateway.process.wait(30) == 0
        assert all_gone(children)
        requests = [r for r in gateway.records() if r["kind"] in ("model", "tool")]
        assert sorted(record["status"] for record in requests) == [200, 200, 200, 499]
        assert requests[-1]["cost_usd"] > 0


@pytest.mark.parametrize("store", STORES)
def test_workers_share_a_cap_add_up_their_metrics_and_outlive_nobody(tmp_path, store):
    agents = {"shop": {"key": KEY, "tools": ["*"], "budget": {"day_steps": 30}}}
    with drill(tmp_path, store, {"agents": agents}, args=("--workers", "2")) as gateway:

        def workers():
            children = descendants(gateway.process.pid)
            return [pid for pid, command in children.items() if "spawn_main" in command]

        def ask(_):
            headers = {"connection": "close"}
            return gateway.post(CHAT, chat(), headers=headers).status_code

        def decisions(action):
            return Scrape(gateway.admin("GET", "/metrics").content)(
                "decisions_total", action=action
            )

        with a_client_for_each_worker(gateway) as clients, ThreadPoolExecutor(2) as pool:
            sent = [pool.submit(ask_ten_times, client) for client in clients]
            assert [statuses.result() for statuses in sent] == [{200}, {200}]
        eventually(lambda: decisions("allow") == 20)

        victim, _ = workers()
        its_children = descendants(victim)
        os.kill(victim, signal.SIGKILL)
        assert all_gone([victim, *its_children])
        with ThreadPoolExecutor(10) as pool:
            assert Counter(pool.map(ask, range(20))) == {200: 10, 403: 10}
        eventually(lambda: len(workers()) == 2 and all(map(descendants, workers())), 60)
        eventually(lambda: (decisions("allow"), decisions("deny")) == (30, 10))
        assert len(gateway.model.requests) == 30

        family = descendants(gateway.process.pid)
        gateway.kill()
        assert all_gone(family)
        assert refuses_connections(gateway.url)


def ask_ten_times(client):
    return {client.post(CHAT, json=chat()).status_code for _ in range(10)}


@contextmanager
def a_client_for_each_worker(gateway):
    """A connection stays with its worker, whose audit file then has the request."""
    with ExitStack() as stack:
        asked, options = {}, {"verify": False, "timeout": 60}

        def connect():
            client = httpx.Client(base_url=gateway.url, headers={"x-api-key": KEY}, **options)
            asked[stack.enter_context(client).get("/v1/models").headers["x-stanchion-request"]] = (
                client
            )
            logs = [file.read_text() for file in gateway.folder.glob("state/audit/*.jsonl")]
            firsts = [next(asked[id] for id in asked if id in log) for log in logs if "req_" in log]
            return len(firsts) == 2 and firsts

        yield eventually(connect)


def make_certificates(folder):
    """A private CA, and from it a certificate for 127.0.0.1."""
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    authority = "-subj /CN=ca -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign"
    server = (
        "-subj /CN=server -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key "
        "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    )
    for options in (authority, server):
        subprocess.run(f"{new} {options}".split(), cwd=folder, check=True, capture_output=True)


def test_tls_on_both_ports_and_a_private_ca_upstream(tmp_path):
    make_certificates(tmp_path)
    upstream, context = ToolService(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    upstream.socket = context.wrap_socket(upstream.socket, server_side=True)
    completion = {"id": "1", "choices": [{"message": {"role": "assistant", "content": "Sealed"}}]}
    upstream.script["chat/completions"].append({"body": completion})
    url, tls = f"https://127.0.0.1:{upstream.server_port}", {"cert": "cert.pem", "key": "key.pem"}
    trusts = {"trusted": {"ca_file": "ca.pem"}, "stranger": {}}
    changes = {
        "tls": tls,
        "admin": {"listen": "127.0.0.1:0", "tls": tls},
        "models": {
            name: {"base_url": url, "price": {"input": 1}, **trusts[name]} for name in trusts
        },
        "http_tools": {name: {"url": f"{url}/{name}", **trusts[name]} for name in trusts},
        "tools": {"*": {"approval": "never"}},
    }
    trust = ssl.create_default_context(cafile=tmp_path / "ca.pem")
    with (
        upstream,
        drill(tmp_path, changes=changes) as gateway,
        httpx.Client(verify=trust, headers={"x-api-key": KEY}, timeout=60) as client,
    ):
        for name, status in (("trusted", 200), ("stranger", 502)):
            assert client.post(gateway.url + CHAT, json=chat(model=name)).status_code == status
            assert client.post(f"{gateway.url}/tools/{name}", json={}).status_code == status
        arrived = {name: len(calls) for name, calls in upstream.received.items()}
        assert arrived == {"chat/completions": 1, "trusted": 1}
        token = {"authorization": f"Bearer {TOKEN}"}
        assert client.get(f"{gateway.admin_url}/api/holds", headers=token).status_code == 200
        for address in (gateway.url, gateway.admin_url):
            with pytest.raises(httpx.TransportError):
                client.get(address.replace("https:", "http:"))


def test_agent_keys_and_the_master_secret_change_under_traffic(tmp_path):
    with drill(tmp_path) as gateway, ThreadPoolExecutor() as pool:
        key, new_key, enough, statuses = KEY, KEY[::-1], threading.Event(), []

        def ask():
            return gateway.post(CHAT, chat("Write to ada@example.com"), key=key).status_code

        def traffic():
            while not enough.wait(0.02):
                statuses.append(ask())

        def accept(*keys):
            flowed = len(statuses)
            eventually(lambda: len(statuses) > flowed + 1)
            agents = {"shop": gateway.config["agents"]["shop"] | {"key": keys}}
            assert gateway.reload(gateway.config | {"agents": agents})

        refund, secret = order(), tmp_path / "state" / "master.key"
        [hold], old_secret = holds_in(gateway.propose(refund)), secret.read_text()
        gateway.model.reset()
        flowing = pool.submit(traffic)
        try:
            accept(KEY, new_key)
            key = new_key
            assert gateway.cli("secret", "rotate").returncode == 0
            accept(new_key)
            assert gateway.post(CHAT, chat()).status_code == 401
            accept(new_key, KEY)
        finally:
            enough.set()
        flowing.result()
        assert set(statuses) == {200}

        assert secret.read_text() != old_secret
        gateway.stop()
        gateway.start()
        assert ask() == 200
        [masked] = {seen.said[0] for seen in gateway.model.requests}
        assert "<EMAIL_ADDRESS_" in masked
        gateway.decide(hold)
        assert released_in(gateway.propose(refund)) == [refund]
        gateway.verify()
