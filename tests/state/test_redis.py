"""Real Redis servers that are locked, restarted, frozen and failed over."""

import asyncio
import subprocess
from contextlib import AsyncExitStack, suppress

import pytest

from stanchion.config.problems import ConfigError
from stanchion.core.errors import Unavailable
from stanchion.state.redis import store as redis_store
from stanchion.state.store import Account, Amount, Balance, Change
from support.redis import RedisServer, free_port, wait_until
from support.state import Fleet, eventually, record

DAY = Account("day", Amount(100, -1, -1, -1), 60)
AOF = ("appendonly yes", "appendfsync always")


class Lab(AsyncExitStack):
    def __init__(self, directory):
        super().__init__()
        self.directory = directory

    def server(self, *settings, **options):
        return self.enter_context(RedisServer(self.directory, *settings, **options))

    async def fleet(self, url, **settings):
        return await self.enter_async_context(Fleet(self.directory, {"url": url, **settings}))

    async def store(self, url, **settings):
        return await (await self.fleet(url, **settings)).store()


@pytest.fixture
async def lab(tmp_path, secret):
    async with Lab(tmp_path) as lab:
        yield lab


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (("maxmemory 100mb", "maxmemory-policy volatile-lru"), "may evict"),
        (("maxmemory 100mb", "maxmemory-policy allkeys-lfu"), "may evict"),
        (("requirepass right",), "(?i)authentication required"),
    ],
)
async def test_an_unfit_server_is_refused(lab, settings, message):
    with pytest.raises(ConfigError, match=message):
        await lab.store(lab.server(*settings).url)


@pytest.mark.parametrize("url", ["", "localhost:6379", "redis://:hunter2/x@127.0.0.1:6379"])
async def test_a_bad_url_is_explained_without_its_password(lab, url):
    with pytest.raises(ConfigError, match="not a Redis URL") as refusal:
        await lab.store(url)
    assert "hunter2" not in str(refusal.value)


async def test_a_default_server_works_and_says_what_it_can_lose(lab, caplog):
    store = await lab.store(lab.server().url)
    assert await store.swap([Change("a", None, b"1")], durable=True)
    assert "appendonly yes" in caplog.text


async def test_fleets_with_different_prefixes_stay_apart(lab, shared_redis):
    one, other = [await lab.store(shared_redis.url, prefix=name) for name in ("one", "other")]
    await one.put({"a": b"1"}, 60)
    assert await other.get(["a"]) == [None]


async def test_tls_with_a_private_ca_a_client_certificate_and_a_password(lab, tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    files = (f"tls-cert-file {cert}", f"tls-key-file {key}", f"tls-ca-cert-file {cert}")
    port = lab.server("port 0", "tls-port {port}", *files, "requirepass p@ss").port
    identity = {"cert_file": cert, "key_file": key}
    store = await lab.store(f"rediss://:p%40ss@127.0.0.1:{port}", ca_file=cert, **identity)
    assert await store.healthy()
    for host, trust in [("127.0.0.1", {}), ("localhost", {"ca_file": cert})]:
        with pytest.raises(ConfigError, match="certificate verify failed"):
            await lab.store(f"rediss://{host}:{port}", password="p@ss", **trust, **identity)


async def test_a_durable_swap_waits_for_redis_to_sync(lab, monkeypatch):
    server = lab.server("appendonly yes", "appendfsync no")
    store = await lab.store(server.url)
    monkeypatch.setattr(redis_store, "_DURABLE_WITHIN", 0.05)
    with pytest.raises(Unavailable):
        await store.swap([Change("a", None, b"1")], durable=True)


async def test_a_durable_swap_waits_for_replicas(lab, monkeypatch):
    store = await lab.store(lab.server().url, replicas=1)
    monkeypatch.setattr(redis_store, "_DURABLE_WITHIN", 0.05)
    with pytest.raises(Unavailable):
        await store.swap([Change("a", None, b"1")], durable=True)


async def test_a_restart_loses_no_approval_spending_or_record(lab):
    server = lab.server(*AOF)
    _, store, _, recorder = await (await lab.fleet(server.url)).worker()
    await store.swap([Change("hold", None, b"approved")], durable=True)
    await store.reserve("a", [DAY], Amount(50))
    server.kill()
    await store.settle("a", [DAY], Amount(7))
    await recorder.write_durably(during := record())
    with pytest.raises(Unavailable):
        await store.reserve("b", [DAY], Amount(1))
    server.start()
    await eventually(store.healthy)
    assert await store.get(["hold"]) == [b"approved"]
    assert await store.balances(["day"]) == [Balance(used=Amount(7))]
    await eventually(lambda: recorder.history.record(during.id))


async def test_batches_whose_answers_were_lost_count_once(lab):
    server = lab.server()
    _, store, _, recorder = await (await lab.fleet(server.url, timeout=0.3)).worker()
    await store.reserve("a", [DAY], Amount(50))
    await store.reserve("still running", [DAY], Amount(3))
    recorder.write(record())
    await recorder.flush()
    server.freeze()
    await store.settle("a", [DAY], Amount(7))
    recorder.write(record())
    for _ in range(2):
        with pytest.raises(Unavailable):
            await store.reserve("b", [DAY], Amount(20))
    server.thaw()
    await eventually(store.healthy)
    assert await store.balances(["day"]) == [Balance(Amount(7), Amount(3))]
    await recorder.flush()
    assert (await recorder.history.totals()).all.requests == 2


async def test_a_full_redis_refuses_and_recovers(lab):
    server = lab.server()
    store = await lab.store(server.url)
    server.call("CONFIG SET", "maxmemory", "1")
    with pytest.raises(Unavailable):
        await store.reserve("a", [DAY], Amount(1))
    assert not await store.healthy()
    server.call("CONFIG SET", "maxmemory", "0")
    assert await store.reserve("a", [DAY], Amount(1)) == (True, [Balance()])


async def test_the_history_gives_way_before_redis_is_full(lab):
    server = lab.server()
    fleet = await lab.fleet(server.url)
    recorder, records = (
        (await fleet.worker()).recorder,
        [record(note="x" * 1000) for _ in range(4000)],
    )
    for one in records:
        recorder.write(one)
    await recorder.flush()
    server.call("CONFIG SET", "maxmemory", int(server.call("INFO")["used_memory"] * 1.15))
    history = (await fleet.worker()).recorder.history

    async def trimmed():
        return await history.record(records[0].id) is None

    await eventually(trimmed)
    assert await history.record(records[-1].id)


async def test_sentinel_leads_to_the_new_primary(lab):
    common = ("requirepass data", "masterauth data", "repl-diskless-sync-delay 0")
    primary = lab.server(*common)
    replica = lab.server(*common, f"replicaof 127.0.0.1 {primary.port}")
    wait_until(lambda: replica.call("ROLE", password="data")[3] == b"connected", "replication")
    sentinel = lab.server(
        "requirepass watch",
        f"sentinel monitor main 127.0.0.1 {primary.port} 1",
        "sentinel auth-pass main data",
        "sentinel down-after-milliseconds main 500",
        "sentinel failover-timeout main 2000",
        sentinel=True,
    )
    addresses = [f"127.0.0.1:{port}" for port in (free_port(), sentinel.port)]
    watch = {"service": "main", "addresses": addresses, "password": "watch"}
    store = await lab.store("redis://", password="data", replicas=1, sentinel=watch)
    assert await store.swap([Change("hold", None, b"approved")], durable=True)
    wait_until(lambda: sentinel.call("SENTINEL", "REPLICAS", "main", password="watch"), "sentinel")
    primary.kill()

    async def failed_over():
        with suppress(Unavailable):
            return await store.swap([Change("hold", b"approved", b"released")])
        return await asyncio.sleep(0.1, result=False)

    await eventually(failed_over, timeout=60)
    assert replica.call("GET", "stanchion:v:hold", password="data") == b"released"
