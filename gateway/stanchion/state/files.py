"""Files in the state directory: private to their owner, and whole or absent after a crash."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path


def private_directory(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def private_opener(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def publish(path: Path, content: bytes, *, replace: bool) -> None:
    """Write a file in one step. Without `replace`, the first of several writers wins."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        with suppress(FileExistsError):
            (os.replace if replace else os.link)(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
    sync(path.parent)


def random_once(path: Path, size: int) -> str:
    """The random text in a file, which the first caller makes."""
    if not path.exists():
        private_directory(path.parent)
        publish(path, os.urandom(size).hex().encode() + b"\n", replace=False)
    return path.read_text(encoding="utf-8-sig").strip()
