"""`policy.url`, against a real `opa run --server`."""

import socket
import subprocess
import time

import httpx
import pytest

from stanchion.config.load import ConfigError
from stanchion.config.policy import PolicySource
from stanchion.core.errors import Unavailable
from stanchion.policy import remote
from stanchion.policy.binary import find_opa
from stanchion.policy.engine import Policy
from support.policy import RULES, call, configure, request, running


class TeamOpa:
    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.address = f"127.0.0.1:{probe.getsockname()[1]}"
        self.url = f"http://{self.address}"
        self.http = httpx.Client(base_url=self.url, trust_env=False)
        self.process = None

    def start(self, *options):
        command = [find_opa(PolicySource()), "run", "--server", "--skip-version-check"]
        self.process = subprocess.Popen([*command, "-a", self.address, "-l", "error", *options])
        for _ in range(1000):
            try:
                return self.http.get("/health")
            except httpx.TransportError:
                time.sleep(0.02)
        raise AssertionError("OPA did not start")

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def policies(self):
        return [policy["id"] for policy in self.http.get("/v1/policies").json()["result"]]


@pytest.fixture
def opa():
    server = TeamOpa()
    yield server
    server.stop()
    server.http.close()


def limited(folder, opa, limit, **source):
    files = {
        "a.rego": RULES + 'deny contains "see data.shop" if data["shop"].over(input.call.args.n)',
        "z.rego": "package shop\nover(n) if { some limit in data.limits; n > limit }",
        "data.json": f'{{"limits": [{limit}]}}',
    }
    return configure(folder, files, policy={"url": opa.url, "timeout": 60, **source})


async def test_two_revisions_decide_side_by_side_and_survive_a_restart(tmp_path, opa):
    opa.start()
    low, high = limited(tmp_path / "low", opa, 5), limited(tmp_path / "high", opa, 50)
    facts = call(low, args={"n": 10, "half": "\ud83d"})
    async with running(low) as old, running(high) as new:
        assert (await old.decide(facts)).messages == ["see data.shop"]
        assert (await new.decide(facts)).verdict == "allow"
        await old.decide(request())
        opa.stop()
        assert not await old.healthy()
        with pytest.raises(Unavailable):
            await old.decide(request())
        opa.start()
        assert (await new.decide(facts)).verdict == "allow"
        assert (await old.decide(facts)).verdict == "deny"
        assert await old.healthy()


async def test_half_a_policy_never_decides(tmp_path, opa):
    opa.start()
    config = limited(tmp_path, opa, 5)
    async with running(config) as policy:
        stored = opa.http.get("/v1/policies").json()["result"]
        [rules] = [module["id"] for module in stored if "see data.shop" in module["raw"]]
        opa.http.delete(f"/v1/policies/{rules}").raise_for_status()
        assert (await policy.decide(call(config, args={"n": 10}))).verdict == "deny"


async def test_rules_that_the_team_keeps_in_its_opa_count(tmp_path, opa):
    opa.start()
    config = configure(tmp_path, policy={"url": opa.url, "timeout": 60})

    def keep(rule):
        text = f"package stanchion.rules\n{rule}"
        opa.http.put("/v1/policies/team", content=text).raise_for_status()

    async with running(config) as policy:
        assert (await policy.decide(request())).verdict == "allow"
        keep("deny contains data.stanchion.config.agents[input.agent].mode")
        assert (await policy.decide(request())).messages == ["enforce"]
        keep("hold := true")
        assert [reason.rule for reason in (await policy.decide(request())).deny] == ["policy_shape"]


async def test_old_revisions_are_removed(tmp_path, opa, monkeypatch):
    monkeypatch.setattr(remote, "_KEPT_REVISIONS", 1)
    opa.start()
    for limit in (1, 2):
        async with running(limited(tmp_path, opa, limit)) as policy:
            assert {name.split("/")[1] for name in opa.policies()} == {f"r{policy.revision}"}


async def test_the_token_is_sent_and_a_wrong_one_is_reported(tmp_path, opa):
    (tmp_path / "authz.rego").write_text(
        'package system.authz\ndefault allow := false\nallow if input.identity == "open-sesame"'
    )
    opa.start("--authentication=token", "--authorization=basic", tmp_path / "authz.rego")
    async with running(limited(tmp_path, opa, 5, token="open-sesame")) as policy:
        assert (await policy.decide(request())).verdict == "allow"
    with pytest.raises(ConfigError, match=r"Check policy\.token"):
        await Policy.start(limited(tmp_path, opa, 5, token="wrong"))


async def test_an_opa_that_is_not_there_is_reported(tmp_path, opa):
    with pytest.raises(ConfigError, match=f"{opa.url} does not answer"):
        await Policy.start(configure(tmp_path, policy={"url": opa.url}))
