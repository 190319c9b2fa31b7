"""/metrics of a running gateway."""

import os
import signal
import subprocess

import httpx

from support.gateway import KEY, SECRET, GatewayProcess, eventually
from support.metrics import Scrape
from support.redis import RedisServer

CONFIG = {"models": {"m": {"base_url": "http://127.0.0.1:1"}}, "agents": {"support": {"key": KEY}}}


def scrape(gateway):
    """On a new connection, and so from any worker."""
    return Scrape(httpx.get(f"{gateway.admin_url}/metrics", timeout=30).text)


def test_any_scrape_gives_the_total_of_all_workers_and_loads_no_exporter(tmp_path):
    def ask(_):
        return httpx.get(f"{gateway.url}/v1/models", headers={"x-api-key": KEY}, timeout=30)

    list_imports = {"PYTHONPROFILEIMPORTTIME": "1"}
    with GatewayProcess(tmp_path, CONFIG, args=["--workers", "2"], env=list_imports) as gateway:
        children = subprocess.check_output(
            ["pgrep", "-P", str(gateway.process.pid), "-f", "spawn_main"]
        )
        workers = [int(pid) for pid in children.split()]
        assert len(workers) == 2
        for resting in workers:  # so that each is sure to serve some
            os.kill(resting, signal.SIGSTOP)
            try:
                assert all(ask(n).is_success for n in range(3))
                scrape(gateway)
            finally:
                os.kill(resting, signal.SIGCONT)
        metric = scrape(gateway)
    assert metric("requests_total", code="ok") == 6
    assert metric("revision_info") == 1
    assert "stanchion.telemetry.exposition" in gateway.log
    assert "opentelemetry.exporter" not in gateway.log
    assert "opentelemetry.sdk" not in gateway.log


def test_a_scrape_tells_of_a_hanging_store_and_invents_no_zero(tmp_path):
    with RedisServer(tmp_path, "appendonly yes", "appendfsync always") as redis:
        config = CONFIG | {"redis": redis.url}
        with GatewayProcess(tmp_path, config, env={"STANCHION_SECRET": SECRET}) as gateway:
            assert scrape(gateway)("holds_pending") == 0
            redis.freeze()
            metric = scrape(gateway)
            redis.thaw()
            assert metric("guard_down", guard="store") == metric("guard_down") == 1
            assert metric("holds_pending") is None
            eventually(lambda: scrape(gateway)("guard_down") == 0)
