import asyncio
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from stanchion.config.load import ConfigError
from stanchion.core.errors import Unavailable
from stanchion.policy.bundle import Bundle
from stanchion.policy.engine import Policy
from support.policy import RULES, call, configure, request, running, write_config


async def until(condition):
    async with asyncio.timeout(30):
        while not await condition():
            await asyncio.sleep(0.01)


def count_questions(policy):
    asked, evaluate = [], policy.opa.evaluate

    def counted(body):
        asked.append(body)
        return evaluate(body)

    policy.opa.evaluate = counted
    return asked


def runs(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return bool(state.strip()) and not state.strip().startswith(b"Z")


@pytest.fixture
def config(tmp_path):
    return configure(tmp_path)


async def test_input_decisions_are_cached_and_tool_calls_are_not(config):
    async with running(config) as policy:
        asked = count_questions(policy)
        for _ in range(3):
            assert (await policy.decide(request())).verdict == "allow"
        assert len(asked) == 1
        for _ in range(3):
            assert (await policy.decide(call(config))).verdict == "allow"
        assert len(asked) == 4


@pytest.mark.parametrize("varying", ["time.now_ns() < 0", 'rand.intn("a", 2) > 5'])
async def test_a_policy_that_can_change_its_mind_is_never_cached(tmp_path, varying):
    async with running(configure(tmp_path, f'deny contains "no" if {varying}')) as policy:
        asked = count_questions(policy)
        await policy.decide(request())
        await policy.decide(request())
        assert len(asked) == 2


async def test_awkward_values_reach_the_rules_intact(tmp_path):
    config = configure(tmp_path, "warn contains json.marshal(input.call.args) if input.call")
    args = {"a": 10**40 + 1, "b": 'q"\\\n\0中', "c": "half \ud83d"}
    async with running(config) as policy:
        [seen] = (await policy.decide(call(config, args=args))).warn
    assert seen.message == f'{{"a":{10**40 + 1},"b":"q\\"\\\\\\n\\u0000中","c":"half \ufffd"}}'


async def test_parallel_and_cancelled_questions_get_their_own_answers(config):
    async with running(config) as policy:
        names = [f"tool{number}" for number in range(60)]
        tasks = [asyncio.create_task(policy.decide(call(config, name))) for name in names]
        await asyncio.sleep(0)
        await tasks[0]
        for task in tasks[1::2]:
            task.cancel()
        for name, task in zip(names[::2], tasks[::2], strict=True):
            assert (await task).messages[0].startswith(f"{name} ")


async def test_an_erroring_rule_refuses_and_the_log_has_its_line_but_no_value(tmp_path, caplog):
    config = configure(tmp_path, 'deny contains "big" if to_number(input.call.args.n) > 5')
    async with running(config) as policy:
        with pytest.raises(Unavailable) as refusal:
            await policy.decide(call(config, args={"n": "ann@example.com"}))
        assert (await policy.decide(call(config, args={"n": "6"}))).verdict == "deny"
    assert refusal.value.code == "policy_unavailable"
    assert f"{tmp_path}/policies/rules.rego:5" in caplog.text
    assert "ann@example.com" not in caplog.text + refusal.value.message


async def test_a_reason_that_is_not_text_denies(tmp_path):
    config = configure(tmp_path, "warn contains input.call.args.n")
    async with running(config) as policy:
        decision = await policy.decide(call(config, args={"n": 5}))
    assert [reason.rule for reason in decision.deny] == ["policy_shape"]


@pytest.mark.parametrize("answer", [b"{}", b'{"result": true}', b'{"result": {}}', b"<html>"])
async def test_an_answer_that_is_no_decision_refuses(config, answer):
    async def evaluate(body):
        return answer

    async with running(config) as policy:
        policy.opa.evaluate = evaluate
        with pytest.raises(Unavailable):
            await policy.decide(request())


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
async def test_a_dead_or_hung_opa_serves_nothing_from_the_cache_and_is_replaced(tmp_path, fault):
    async with running(configure(tmp_path)) as policy:
        await policy.decide(request())
        first = policy.opa.pid
        policy.opa._patience = 0.3
        os.kill(first, fault)
        while policy.opa.alive:
            await asyncio.sleep(0.001)
        policy.opa._patience = 30
        with pytest.raises(Unavailable):
            await policy.decide(request())
        await until(policy.healthy)
        assert (await policy.decide(request(model="other"))).verdict == "allow"
        assert not runs(first)


async def test_closing_leaves_no_process_and_no_file(config):
    async with running(config) as policy:
        pid = policy.opa.pid
        command = subprocess.check_output(["ps", "-ww", "-o", "args=", "-p", str(pid)], text=True)
        folder = Path(command.partition("unix://")[2].split()[0]).parent
        assert folder.stat().st_mode & 0o777 == 0o700
    assert not runs(pid)
    assert not folder.exists()


def test_opa_does_not_outlive_a_killed_gateway(tmp_path):
    script = """
import asyncio, pathlib, sys
from stanchion.config.load import load_config
from stanchion.policy.engine import Policy
async def main():
    policy = await Policy.start(load_config(pathlib.Path(sys.argv[1])))
    print(policy.opa.pid, flush=True)
    await asyncio.sleep(60)
asyncio.run(main())
"""
    command = [sys.executable, "-c", script, write_config(tmp_path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as gateway:
        opa = int(gateway.stdout.readline())
        assert runs(opa)
        gateway.kill()
    deadline = time.monotonic() + 20
    while runs(opa) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not runs(opa)


async def test_a_program_that_is_not_opa_is_reported(tmp_path):
    (tmp_path / "opa").write_text("#!/bin/sh\necho no such flag >&2\nexit 1\n")
    (tmp_path / "opa").chmod(0o755)
    with pytest.raises(ConfigError, match="did not start: no such flag"):
        await Policy.start(configure(tmp_path, policy={"opa": "opa"}))


def test_the_revision_follows_rules_and_settings_and_nothing_else(tmp_path):
    def revision(name, rego, **agent):
        agents = {"bot": {"key": f"key-of-{name}", **agent}}
        return Bundle.read(configure(tmp_path / name, {"r.rego": rego}, agents=agents)).revision

    rego = RULES + 'deny contains "a" if input.door == "tool"\n'
    assert revision("a", rego) == revision("b", "\ufeff" + rego.replace("\n", "\r\n"))
    assert revision("a", rego) != revision("c", rego.replace('"a"', '"b"'))
    assert revision("a", rego) != revision("d", rego, tools=["x"])


def test_the_data_holds_no_credential(tmp_path):
    user = {"jwt": {"secret": "hush-jwt", "audience": "a"}}
    agents = {"bot": {"key": "hush-key", "key_sha256": "ab" * 32, "user": user}}
    data = str(Bundle.read(configure(tmp_path, agents=agents)).data)
    assert "bot" in data
    assert "hush" not in data
    assert "abab" not in data


async def test_data_files_and_libraries_are_loaded_and_hidden_files_are_not(tmp_path):
    files = {
        "vendors/data.yaml": "blocked: [acme]",
        "shop.rego": "package shop\nblocked(name) if name in data.vendors.blocked",
        "rules.rego": RULES + 'deny contains "no" if data.shop.blocked(input.call.args.vendor)',
        "..2027/rules.rego": "a second copy, as in a Kubernetes volume",
    }
    config = configure(tmp_path, files)
    async with running(config) as policy:
        assert (await policy.decide(call(config, args={"vendor": "acme"}))).verdict == "deny"
        assert (await policy.decide(call(config, args={"vendor": "zeta"}))).verdict == "allow"


def test_importing_the_engine_loads_no_parser():
    script = "import sys, stanchion.policy.engine, stanchion.policy.parsers; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert loaded.isdisjoint({"sqlglot", "tree_sitter", "ada_url", "aiohttp"})
