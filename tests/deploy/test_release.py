"""Gateways started from what the chart renders."""

import ssl

import httpx
import openai
import pytest
import trustme

from support.chart import render
from support.kubelet import Kubelet
from support.metrics import Scrape
from support.model import ModelServer, Say, ToolCall
from support.redis import SECRET, wait_until

VARIABLES = {
    "STANCHION_SECRET": SECRET,
    "REDIS_PASSWORD": "p@ss/word: with # signs",
    "AGENT_KEY": "agent-key-0123456789abcdef0123456789",
    "ADMIN_TOKEN": "admin-token-0123456789abcdef01234567",
    "OPENAI_API_KEY": "never-used",
}
REFUND = {"type": "function", "function": {"name": "refund", "parameters": {"type": "object"}}}
RULE = """package stanchion.rules

deny contains "too much" if input.call.args.amount > {limit}
"""


def test_the_default_release_starts_answers_to_its_service_name_and_stops(tmp_path):
    with Kubelet(tmp_path, {"stanchion": VARIABLES}) as node:
        gateway = node.install(render())
        status = httpx.get(
            f"http://127.0.0.1:{node.ports[8081]}/api/agents/assistant",
            headers={
                "host": "stanchion-admin.agents.svc.cluster.local:8081",
                "authorization": f"Bearer {VARIABLES['ADMIN_TOKEN']}",
            },
        )
        assert status.json()["paused"] is False
        gateway.terminate()
        assert gateway.wait(30) == 0


@pytest.mark.parametrize("sidecar", [False, True])
def test_a_release_with_tls_follows_its_configmaps(tmp_path, sidecar):
    authority, trusted = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trusted)
    issued = authority.issue_cert("127.0.0.1")
    certificate = {
        "tls.crt": issued.cert_chain_pems[0].bytes().decode(),
        "tls.key": issued.private_key_pem.bytes().decode(),
    }

    def release(limit):
        config = {
            "models": {"local": {"base_url": model.openai_url}},
            "tools": {"refund": {"approval": "never"}},
            "agents": {"support": {"key": "${AGENT_KEY}", "tools": ["refund"], "retries": 0}},
        }
        return render(
            {
                "config": config,
                "policies": {"refunds.rego": RULE.format(limit=limit)},
                "opa": {"sidecar": sidecar},
                "tls": {"agentSecret": "certificate", "adminSecret": "certificate"},
            }
        )

    def refund_is_released():
        reply = agent.chat.completions.create(
            model="local", messages=[{"role": "user", "content": "Refund me."}], tools=[REFUND]
        )
        return bool(reply.choices[0].message.tool_calls)

    with (
        ModelServer(default=lambda _: Say(calls=[ToolCall("refund", {"amount": 300})])) as model,
        Kubelet(tmp_path, {"stanchion": VARIABLES, "certificate": certificate}) as node,
    ):
        node.install(release(limit=100))
        agent = openai.OpenAI(
            base_url=f"https://127.0.0.1:{node.ports[8080]}/v1",
            api_key=VARIABLES["AGENT_KEY"],
            http_client=openai.DefaultHttpxClient(verify=trusted),
        )
        assert not refund_is_released()
        node.deliver(release(limit=500))
        wait_until(refund_is_released, "the new rule")
        metric = Scrape(
            httpx.get(f"https://127.0.0.1:{node.ports[8081]}/metrics", verify=trusted).text
        )
        agent.close()
        assert metric("tool_calls_total", tool="refund", action="allow") == 1
