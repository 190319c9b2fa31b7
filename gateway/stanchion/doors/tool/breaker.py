"""Stops calling an upstream that keeps failing, and tries it again with one call at a time."""

import time

from stanchion.config.servers import Breaker


class CircuitBreaker:
    def __init__(self, settings: Breaker) -> None:
        self._settings = settings
        self._failures = 0
        self._next_trial = 0.0

    def admits(self) -> bool:
        if self._failures < self._settings.failures:
            return True
        now = time.monotonic()
        if now < self._next_trial:
            return False
        self._next_trial = now + self._settings.pause
        return True

    def note(self, *, served: bool) -> None:
        self._failures = 0 if served else self._failures + 1
        self._next_trial = time.monotonic() + self._settings.pause
