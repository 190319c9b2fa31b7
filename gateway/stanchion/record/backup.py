"""A state directory as one archive, taken while the gateway runs."""

import gzip
import os
import re
import shutil
import sqlite3
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from stanchion.config.problems import ConfigError
from stanchion.config.root import Config
from stanchion.record.archive import sqlite as history
from stanchion.record.audit.anchors import REPLICA_FILE, anchored_chains
from stanchion.record.audit.files import AUDIT, COPIES, segments
from stanchion.state.errors import refuse_newer
from stanchion.state.files import private_directory, private_opener, sync
from stanchion.state.keyring import KEYRING_FILE, SECRET_FILE
from stanchion.state.sqlite import transaction as state
from stanchion.state.sqlite.store import SqliteStore

FORMAT = 1
_MANIFEST = "backup.json"
_DATABASES = (state.SCHEMA.file, history.SCHEMA.file)
_FILES = (_MANIFEST, KEYRING_FILE, REPLICA_FILE, SECRET_FILE, *_DATABASES)
_MEMBER = re.compile("|".join([*map(re.escape, _FILES), rf"({AUDIT}|{COPIES})/[\w-]+\.jsonl"]))


class _Manifest(msgspec.Struct):
    format: int


async def back_up(config: Config, target: Path, *, with_secret: bool) -> None:
    source = config.state
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".backup-") as scratch:
        stage = Path(scratch)
        (stage / _MANIFEST).write_bytes(msgspec.json.encode(_Manifest(FORMAT)))
        earlier = set(segments(source / AUDIT))
        known = await _snapshot(source, stage) if config.redis is None else None
        # The files come after the anchors, so that they hold all that the anchors promise.
        logs = [
            segment.path
            for chain, files in (segments(source / COPIES) | segments(source / AUDIT)).items()
            for segment in files
            if known is None or chain in known or chain in earlier
        ]
        small = [KEYRING_FILE, REPLICA_FILE, *([SECRET_FILE] if with_secret else [])]
        draft = stage / "draft"
        with (
            open(draft, "wb", opener=private_opener) as file,
            tarfile.open(fileobj=file, mode="w:gz", compresslevel=1) as archive,
        ):
            for folder, names in [(stage, (_MANIFEST, *_DATABASES)), (source, small)]:
                for name in names:
                    if (folder / name).exists():
                        archive.add(folder / name, name)
            for path in logs:
                archive.add(path, path.relative_to(source))
        sync(draft)
        draft.replace(target)
    sync(target.parent)


async def _snapshot(source: Path, stage: Path) -> set[str]:
    """Copy the databases, each as of one instant, and return the chains that the copy knows."""
    for name in _DATABASES:
        if (source / name).exists():
            with closing(sqlite3.connect(source / name)) as db:
                db.execute("VACUUM INTO ?", (str(stage / name),))
    store = await SqliteStore.open(stage)
    try:
        return set(await anchored_chains(store))
    finally:
        await store.close()


@contextmanager
def restoring(config: Config, backup: Path) -> Iterator[Config]:
    """Unpack into a scratch directory, which becomes the state if the block ends well."""
    target = private_directory(config.state)
    if any(path.name not in (SECRET_FILE, "lost+found") for path in target.iterdir()):
        raise ConfigError(f"{target}: is not empty. Stop the gateway and move the directory aside")
    with tempfile.TemporaryDirectory(dir=target, prefix=".restore-") as scratch:
        stage = Path(scratch)
        _unpack(backup, stage)
        if config.redis is None and not (stage / state.SCHEMA.file).exists():
            raise ConfigError(f"{backup}: was made with `redis` set, and holds no database")
        if (target / SECRET_FILE).exists():
            shutil.copy(target / SECRET_FILE, stage)
        yield config.model_copy(update={"state": stage})
        for path in stage.iterdir():
            path.replace(target / path.name)
    sync(target)


def _unpack(backup: Path, stage: Path) -> None:
    damaged = ConfigError(f"{backup}: is damaged, or was not made by `stanchion backup`")
    try:
        # Read to its end, as only there does gzip check its checksum.
        with gzip.open(backup) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
            for member in archive:
                content = archive.extractfile(member) if member.isfile() else None
                if not (content and _MEMBER.fullmatch(member.name)):
                    raise damaged
                path = stage / member.name
                private_directory(path.parent)
                with open(path, "wb", opener=private_opener) as file:
                    shutil.copyfileobj(content, file)
                os.utime(path, (member.mtime, member.mtime))  # retention counts from it
                sync(path)
                if member.name == _MANIFEST:
                    refuse_newer(
                        backup,
                        msgspec.json.decode(path.read_bytes(), type=_Manifest).format,
                        FORMAT,
                    )
            stream.read()
        (stage / _MANIFEST).unlink()
    except (
        tarfile.TarError,
        gzip.BadGzipFile,
        zlib.error,
        EOFError,
        FileNotFoundError,
        msgspec.DecodeError,
    ):
        raise damaged from None
