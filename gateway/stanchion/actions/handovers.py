"""Proof that a released call never reached its agent, so that its approval can be given back.

A release is stored some milliseconds before the reply leaves. For that time the request holds a
lock on an empty file, which it deletes just before the first byte. A file that is still there and
is no longer locked was left by a request that failed, or a process that died, with the call unsent.
"""

import fcntl
import os
from contextlib import suppress
from pathlib import Path

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class Handover:
    def __init__(self, path: Path) -> None:
        self.name = path.name
        self._path = path
        self._file = path.open("xb")
        fcntl.flock(self._file, fcntl.LOCK_EX)

    def begin(self) -> None:
        """From here on the agent may have the call."""
        self._path.unlink(missing_ok=True)
        self._file.close()

    def abandon(self) -> None:
        self._file.close()


class Handovers:
    def __init__(self, state: Path) -> None:
        self._folder = state / "handovers"
        # A crash of the machine can undo a deletion, so a file of an earlier boot proves nothing.
        # Where boots cannot be told apart, a process believes only its own files.
        self._boot = _BOOT_ID.read_text().strip() if _BOOT_ID.exists() else os.urandom(16).hex()

    def prepare(self, action_id: str) -> Handover:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        return Handover(self._folder / f"{action_id}.{os.urandom(8).hex()}.{self._boot}")

    def failed(self, name: str) -> bool:
        return name.endswith(self._boot) and self._is_abandoned(name)

    def abandoned(self) -> dict[str, Path]:
        """By the id of the action."""
        files = (file for file in self._folder.glob("*") if self._is_abandoned(file.name))
        return {file.name.partition(".")[0]: file for file in files}

    def _is_abandoned(self, name: str) -> bool:
        with suppress(OSError), (self._folder / name).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            return os.fstat(file.fileno()).st_nlink > 0  # or it was deleted after we opened it
        return False
