"""Runs the detectors on each text once, and off the event loop when there is much of it."""

import asyncio
import functools
import hashlib
import logging
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Protocol

from stanchion.config.root import Detectors
from stanchion.core.cache import Recent
from stanchion.core.errors import Unavailable
from stanchion.detect.findings import Channel, Finding, Passage
from stanchion.detect.injection import InjectionDetector
from stanchion.detect.pii import PiiDetector
from stanchion.dialects.view import Text
from stanchion.pipeline.memory import Value

_log = logging.getLogger(__name__)

_ENTRY_BYTES = 500  # for a scan, and for each of its findings
_INLINE_CHARACTERS = 8_000
_THREADS = 4  # so that one huge text blocks no other
_SHORT = 200
_TICKS, _ENOUGH = 3, 32


Span = tuple[int, int, str]  # start, end and the value that stands there


class Found(NamedTuple):
    """A text's values with their placeholders."""

    terms: object  # the agent and the settings that they were worked out for
    spans: list[Span]
    values: dict[str, Value]


class Scan:
    """What the detectors found in one text."""

    __slots__ = ("findings", "found", "passages")

    def __init__(self, findings: Sequence[Finding], passages: Sequence[Passage]) -> None:
        self.findings = findings
        self.passages = passages
        self.found: Found | None = None


CLEAN = Scan((), ())


class Scannable(Protocol):
    digest: str
    channel: Channel | None  # None: no injection check
    scan: Scan

    @property
    def raw(self) -> str: ...


class _Job:
    """One request's unseen texts."""

    __slots__ = ("done", "failed", "scans", "skip")

    def __init__(
        self, texts: Sequence[Scannable], skip: frozenset[str], done: asyncio.Future[None]
    ) -> None:
        self.scans = {(text.digest, text.channel): (text.raw, Scan((), ())) for text in texts}
        self.skip = skip
        self.done = done
        self.failed = False


class Scanner:
    def __init__(self, settings: Detectors, key: bytes) -> None:
        self.settings = settings
        self.pii = PiiDetector(settings.pii)
        self.injection = InjectionDetector(settings.injection)
        self._keyed = hashlib.sha256(key.ljust(64))
        self._scans: Recent[tuple[str, Channel | None, frozenset[str]], Scan]
        self._scans = Recent(settings.cache // 2)
        self._descriptions: Recent[str, str] = Recent(4 << 20)
        # By text and the values known at its place: the masked text, or "" if it is unchanged.
        self.masked: Recent[tuple[str, int, bool], str] = Recent(settings.cache // 2)
        self._find_again = functools.lru_cache(1024)(self.pii.find)
        self._waiting: list[_Job] = []  # the small ones
        self._worker = ThreadPoolExecutor(_THREADS, "scan", _give_way)
        # A plugged-in model takes milliseconds even on a short text.
        pii, injection = settings.pii, settings.injection
        plugged_in = pii.nlp_engine or pii.classifier or injection.classifier or injection.plugins
        self._inline = 0 if plugged_in else _INLINE_CHARACTERS

    def digest(self, text: str) -> str:
        """A keyed hash that is the same on every replica."""
        state = self._keyed.copy()
        state.update(text.encode("utf-8", "surrogatepass"))
        return state.hexdigest()[:24]

    def find(self, text: str) -> Sequence[Finding]:
        """Values of every type. Tool names and reasons recur, so short texts are remembered."""
        return self._find_again(text) if len(text) <= _SHORT else self.pii.find(text)

    def blanked(self, text: str) -> str:
        """A caller's short text that belongs to no conversation, fit for a log."""
        text = text[:500].encode(errors="replace").decode()
        for start, end, kind in reversed(self.find(text)):
            text = f"{text[:start]}[{kind}]{text[end:]}"
        return text

    def description(self, digest: str, texts: Callable[[], Sequence[Text]]) -> str:
        """A tool declaration's prose. Walking its schema costs more than hashing it."""
        prose = self._descriptions.get(digest)
        if prose is None:
            prose = "\n\n".join([text.value for text in texts()])
            self._descriptions.put(digest, prose, 200 + len(prose))
        return prose

    async def scan(self, texts: Sequence[Scannable], skip: frozenset[str]) -> None:
        cached = self._scans.get
        unseen, size = [], 0
        for text in texts:
            scan = cached((text.digest, text.channel, skip))
            if scan is None:
                unseen.append(text)
                size += len(text.raw) + 100
            else:
                text.scan = scan
        if not unseen:
            return
        loop = asyncio.get_running_loop()
        job = _Job(unseen, skip, loop.create_future())
        if size > self._inline:
            await loop.run_in_executor(self._worker, self._run, [job])
        else:
            if not self._waiting:
                loop.call_soon(self._gather, 0, _TICKS)
            self._waiting.append(job)
            await job.done
        if job.failed:
            raise Unavailable("A detector failed.", code="detector_unavailable")
        for text in unseen:
            _, scan = job.scans[text.digest, text.channel]
            text.scan = scan = scan if scan.findings or scan.passages else CLEAN
            weight = _ENTRY_BYTES * (1 + len(scan.findings))
            self._scans.put((text.digest, text.channel, skip), scan, weight)

    def _gather(self, count: int, ticks: int) -> None:
        """Requests that are a step or two behind join the batch, while the batch is small."""
        waiting = len(self._waiting)
        ticks = _TICKS if waiting > count else ticks - 1
        if ticks and waiting < _ENOUGH:
            asyncio.get_running_loop().call_soon(self._gather, waiting, ticks)
        else:
            self._run_waiting()

    def _run_waiting(self) -> None:
        jobs, self._waiting = self._waiting, []
        self._run(jobs)
        for job in jobs:
            if not job.done.cancelled():
                job.done.set_result(None)

    def _run(self, jobs: Sequence[_Job]) -> None:
        """A detector at a time: its model then stays in the processor's cache between texts."""
        for detect in (self._check_injection, self._find_values):
            for job in jobs:
                try:
                    detect(job)
                except Exception as error:
                    # The error's own message may quote the text.
                    _log.error("A detector failed with %s.", type(error).__name__)
                    job.failed = True

    def _check_injection(self, job: _Job) -> None:
        for (_, channel), (raw, scan) in job.scans.items():
            if channel:
                scan.passages = self.injection.check(raw, channel).passages

    def _find_values(self, job: _Job) -> None:
        for raw, scan in job.scans.values():
            scan.findings = self.pii.find(raw, job.skip)


def _give_way() -> None:
    """Small requests go first on a shared core. Only Linux has a priority for each thread."""
    if sys.platform == "linux":
        os.nice(5)
