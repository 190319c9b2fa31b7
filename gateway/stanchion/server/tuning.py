"""Hints to the interpreter, the allocator and the scheduler. None changes what a request gets."""

import asyncio
import ctypes
import gc
import os
import platform
import sys
import time
from contextlib import suppress
from pathlib import Path

_M_ARENA_MAX = -8
_INTERVAL = 0.25
_BUSY = 0.7  # of the event loop's time


def share_one_heap() -> None:
    """glibc gives each thread a heap of its own, though under the GIL they seldom run at once."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def tune_interpreter() -> None:
    # What was loaded at start never becomes garbage, and a request makes many short-lived objects.
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000, 20, 100)
    # A long scan in its thread gives way to small requests sooner.
    sys.setswitchinterval(0.0005)


async def pace_http_client() -> None:
    """While the event loop is busy, pyreqwest's thread waits its turn on a shared core.

    It would otherwise interrupt the loop two or three times for each request.
    """
    if sys.platform != "linux":
        return
    with suppress(OSError):  # Sandboxes may refuse these calls.
        if os.sched_getscheduler(0) != os.SCHED_OTHER:
            return
        was_busy = False
        while True:
            started, used = time.monotonic(), time.thread_time()
            await asyncio.sleep(_INTERVAL)
            busy = time.thread_time() - used > _BUSY * (time.monotonic() - started)
            if busy != was_busy:
                policy, was_busy = os.SCHED_BATCH if busy else os.SCHED_OTHER, busy
                for thread in Path("/proc/self/task").iterdir():
                    with suppress(FileNotFoundError, ProcessLookupError):
                        if (thread / "comm").read_text() == "pyreqwest\n":
                            os.sched_setscheduler(int(thread.name), policy, os.sched_param(0))
