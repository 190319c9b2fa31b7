"""`audit`, `backup`, `restore` and `secret`, beside a gateway's open state."""

import asyncio
import io
import json
import shutil
import tarfile
import time

import pytest
from click.testing import CliRunner

from stanchion.actions.action import Action
from stanchion.actions.book import Actions
from stanchion.cli import main
from stanchion.config.problems import ConfigError
from stanchion.record.record import Decided, Detail, Excerpt
from support.state import record

DETAIL = Detail([Excerpt("user", "Mail <EMAIL_ADDRESS_k3x9q2mf>")], [Decided("li@acme.test", {})])


async def run(fleet, *arguments):
    settings = {
        "models": {"m": {"api": "openai", "base_url": "http://127.0.0.1:1", "api_key": "${UNSET}"}},
        "agents": {"support": {"key_sha256": "0" * 64}},
        "redis": fleet.redis,
    }
    path = fleet.directory / "stanchion.yaml"
    path.write_text(json.dumps(settings))
    command = [*map(str, arguments), "-c", str(path)]
    return await asyncio.to_thread(CliRunner().invoke, main, command, catch_exceptions=False)


async def recorded(fleet, *records):
    worker = await fleet.worker()
    for one in records:
        worker.recorder.write(one)
    await worker.recorder.flush()
    return worker


async def test_verify_exits_1_and_names_the_place(fleet):
    worker = await recorded(fleet, record(), record(note="before"))
    result = await run(fleet, "audit", "verify")
    assert (result.exit_code, result.stdout) == (
        0,
        "The audit log is intact. Records: 2. Chains: 1.\n",
    )
    [path] = (worker.config.state / "audit").glob("*.jsonl")
    path.write_text(path.read_text().replace("before", "after"))
    result = await run(fleet, "audit", "verify")
    assert result.exit_code == 1
    assert result.stdout.startswith(f"{path}:2: ")


async def test_verify_does_not_pass_where_no_gateway_has_run(fleet):
    result = await run(fleet, "audit", "verify")
    assert result.exit_code == 2
    assert "no gateway has run" in result.stderr


async def test_export_prints_a_session_one_step_a_line(fleet):
    steps = [record(session="a", detail=DETAIL), record(session="b", parent_session="a")]
    await recorded(fleet, *steps, record(session="c", agent="billing"))

    async def exported(*arguments):
        result = await run(fleet, "audit", "export", *arguments)
        assert "acme.test" not in result.stdout
        return [json.loads(line) for line in result.stdout.splitlines()]

    first, second = await exported("b")
    assert (first["id"], second["id"], "detail" in first) == (steps[0].id, steps[1].id, False)
    [first] = await exported("a", "--excerpts")
    assert first["detail"]["excerpts"][0][1] == DETAIL.excerpts[0].text
    assert [line["session"] for line in await exported()] == ["a", "b", "c"]
    assert [line["session"] for line in await exported("--agent", "billing")] == ["c"]
    assert (await run(fleet, "audit", "export", "unknown")).exit_code == 1


async def test_a_backup_restores_everything_but_open_approvals(sqlite_fleet, tmp_path):
    fleet, one, backup = sqlite_fleet, record(detail=DETAIL), tmp_path / "backup.tar.gz"
    config, store, keys, recorder = await recorded(fleet, one)
    actions, now = Actions(store, keys, recorder, 60), time.time()
    call = {"door": "model", "agent": "support", "session": "s", "tool": "pay", "arguments": {}}
    await actions.hold(Action(id="act_1", created=now, expires=now + 600, **call))
    await actions.approve("act_1", "desk")
    assert "master.key" in (await run(fleet, "backup", backup)).stdout
    assert backup.stat().st_mode & 0o077 == 0
    assert "exists" in (await run(fleet, "backup", backup)).stderr
    assert "is not empty" in (await run(fleet, "restore", backup)).stderr
    await fleet.aclose()

    aside = config.state.rename(tmp_path / "aside")
    assert "master.key is not in" in (await run(fleet, "restore", backup)).stderr
    shutil.copy(aside / "master.key", config.state)
    assert (await run(fleet, "restore", backup)).exit_code == 0
    _, store, restored, recorder = await fleet.worker()
    assert restored.placeholder_digest(b"x") == keys.placeholder_digest(b"x")
    assert await recorder.history.record(one.id) == one
    assert (await Actions(store, restored, recorder, 60).get("act_1")).status == "denied"
    assert (await run(fleet, "audit", "verify")).exit_code == 0


async def test_a_backup_with_its_secret_needs_nothing_else(fleet, tmp_path):
    config, *_ = await recorded(fleet, record())
    await run(fleet, "backup", "--with-secret", tmp_path / "backup")
    await fleet.aclose()
    shutil.rmtree(config.state)
    assert (await run(fleet, "restore", tmp_path / "backup")).exit_code == 0
    assert "intact. Records: 2" in (await run(fleet, "audit", "verify")).stdout


def archive_of(name, content):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda good: good[: len(good) // 2], "is damaged"),
        (lambda good: good[:-8] + bytes(8), "is damaged"),
        (lambda _: b"plain text", "is damaged"),
        (lambda _: archive_of("../../outside", b"x"), "is damaged"),
        (lambda _: archive_of("backup.json", b"[]"), "is damaged"),
        (lambda _: archive_of("backup.json", b'{"format": 2}'), "has format 2"),
    ],
)
async def test_a_bad_backup_restores_nothing(sqlite_fleet, tmp_path, spoil, message):
    config, *_ = await recorded(sqlite_fleet, record())
    backup = tmp_path / "backup"
    await run(sqlite_fleet, "backup", "--with-secret", backup)
    await sqlite_fleet.aclose()
    shutil.rmtree(config.state)
    backup.write_bytes(spoil(backup.read_bytes()))
    assert message in (await run(sqlite_fleet, "restore", backup)).stderr
    assert not [*config.state.iterdir(), *tmp_path.glob("outside")]


async def test_rotating_the_secret_file_changes_no_key(sqlite_fleet, monkeypatch):
    running = await recorded(sqlite_fleet, one := record(detail=DETAIL))
    old = (running.config.state / "master.key").read_text()
    assert (await run(sqlite_fleet, "secret", "rotate")).exit_code == 0
    restarted = await sqlite_fleet.worker()
    assert restarted.keys.placeholder_digest(b"x") == running.keys.placeholder_digest(b"x")
    assert await restarted.recorder.history.record(one.id) == one
    monkeypatch.setenv("STANCHION_SECRET", old)
    with pytest.raises(ConfigError, match="does not open"):
        await sqlite_fleet.worker()


async def test_both_secrets_work_until_the_old_one_is_retired(fleet, monkeypatch):
    async def digest_with(secret):
        monkeypatch.setenv("STANCHION_SECRET", secret)
        return (await fleet.worker()).keys.digest(b"x")

    old, new = "o" * 32, "n" * 32
    before = await digest_with(old)
    assert (await run(fleet, "secret", "rotate")).exit_code == 1
    assert "STANCHION_NEW_SECRET" in (await run(fleet, "secret", "add")).stderr
    monkeypatch.setenv("STANCHION_NEW_SECRET", new)
    await run(fleet, "secret", "add")
    assert before == await digest_with(old) == await digest_with(new)
    await run(fleet, "secret", "retire")
    assert await digest_with(new) == before
    with pytest.raises(ConfigError, match="does not open"):
        await digest_with(old)
