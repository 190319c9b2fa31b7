"""Building a revision, and a new one whenever the configuration or its Rego changes."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stanchion.config.load import load_with_warnings
from stanchion.config.problems import ConfigError
from stanchion.config.root import Config
from stanchion.core.errors import Unavailable
from stanchion.core.ids import new_id
from stanchion.pipeline.gateway import Gateway, Revision
from stanchion.pipeline.scanner import Scanner
from stanchion.policy.engine import Policy
from stanchion.record.record import Record
from stanchion.state.keys import Keys
from stanchion.upstream.translated import preload

_log = logging.getLogger(__name__)

Stamp = list[tuple[Path, int, int, int]]

_POLL = 0.5
_NEED_A_RESTART = ("listen", "tls", "state", "redis")


async def build(config: Config, keys: Keys, scanner: Scanner | None = None) -> Revision:
    """`scanner`, with all that it has seen, is kept if its settings are the same."""
    starting = asyncio.create_task(Policy.start(config))
    try:
        if scanner is None or scanner.settings != config.detectors:
            scanner = await asyncio.to_thread(Scanner, config.detectors, keys.digest(b"content"))
        await preload(config)
        revision = Revision(config, await starting, scanner)
    except BaseException as error:
        with suppress(ConfigError, asyncio.CancelledError):
            await (await starting).close()
        if isinstance(error, ValueError | OSError):
            raise ConfigError(str(error)) from error
        raise
    for warning in revision.policy.warnings:
        _log.warning("%s", warning)
    return revision


def stamp(path: Path, config: Config) -> Stamp:
    """Follows links, so that the swap of a mounted ConfigMap shows as a change."""
    stamps = []
    for file in _watched(path, config):
        with suppress(OSError):
            status = file.stat()
            stamps.append((file, status.st_ino, status.st_mtime_ns, status.st_size))
    return stamps


def _watched(path: Path, config: Config) -> Iterator[Path]:
    yield path
    yield from config.detectors.pii.recognizers
    if config.policy.dir:
        with suppress(OSError):
            yield from sorted(file for file in config.policy.dir.rglob("*") if file.is_file())


class Reloader:
    def __init__(self, gateway: Gateway, path: Path, seen: Stamp) -> None:
        self._gateway = gateway
        self._path = path
        self._seen = seen
        self._config = gateway.current.config  # the newest that could be read, live or not

    async def run(self) -> None:
        async with asyncio.TaskGroup() as retiring:
            while True:
                await asyncio.sleep(_POLL)
                now = stamp(self._path, self._config)
                if now == self._seen:
                    continue
                await asyncio.sleep(0.1)  # An editor may still be writing.
                if now == stamp(self._path, self._config) and (old := await self._reload(now)):
                    retiring.create_task(old.retire())
                    del old  # Its resent histories would stay in memory until the next reload.

    async def _reload(self, now: Stamp) -> Revision | None:
        """Returns the revision that was replaced."""
        gateway, old = self._gateway, self._gateway.current
        recognizers = set(old.config.detectors.pii.recognizers)
        changed = {entry[0] for entry in now if entry not in self._seen}
        self._seen = now
        try:
            self._config, warnings = await asyncio.to_thread(load_with_warnings, self._path)
            if self._config.policy.dir != old.config.policy.dir:
                self._seen = stamp(self._path, self._config)
            scanner = None if changed & recognizers else old.scanner
            new = await build(self._config, gateway.keys, scanner)
        except (ConfigError, Unavailable) as error:
            gateway.reload_error = str(error)
            _log.error("RELOAD FAILED. Revision %s stays in force.\n%s", old.id, error)
            self._record("reload_failed", old.id)
            return None
        gateway.switch_to(new)
        self._record("reload", new.id)
        _log.info("Reloaded. Revision %s is in force.", new.id)
        for warning in (*warnings, *_unapplied(old.config, new.config)):
            _log.warning("%s", warning)
        return old

    def _record(self, event: str, revision: str) -> None:
        record = Record(id=new_id("evt"), time=time.time(), kind="policy", event=event)
        record.revision = revision
        self._gateway.recorder.write(record)


def _unapplied(old: Config, new: Config) -> list[str]:
    names = [name for name in _NEED_A_RESTART if getattr(old, name) != getattr(new, name)]
    if (old.admin.listen, old.admin.tls) != (new.admin.listen, new.admin.tls):
        names.append("admin")
    return [f"The change to `{name}` takes effect at the next start." for name in names]
