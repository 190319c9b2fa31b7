"""What earlier actions mean for a session's next call. Free of I/O."""

from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from stanchion.actions.action import Action

FAILURES_TO_DEGRADE = 2


class Standing(NamedTuple):
    granted: bool = False
    degraded: bool = False
    unknown_outcome: bool = False


class SessionState(Struct, frozen=True, omit_defaults=True):
    grants: dict[str, float] = {}  # tool -> until when an approver allows it
    failures: int = 0  # in a row
    running: str = ""  # the one write in flight
    unknown: dict[str, float] = {}  # action -> since when its outcome is unknown

    @property
    def degraded(self) -> bool:
        return self.failures >= FAILURES_TO_DEGRADE

    def standing(self, tool: str, now: float) -> Standing:
        return Standing(self.grants.get(tool, 0) > now, self.degraded, bool(self.unknown))

    def suspends(self, action: Action) -> bool:
        """Whether an outcome has come into doubt that the action's approvers were not told of."""
        return any(since > action.created for since in self.unknown.values())

    def after_read(self, *, ok: bool) -> "SessionState":
        if ok:  # Only a write that succeeds ends degradation.
            return self if self.degraded else replace(self, failures=0)
        return self._failed()

    def after_write(self, action: Action) -> "SessionState":
        if action.status == "running":
            return replace(self, running=action.id)
        was_running = self.running == action.id
        unknown = {id: since for id, since in self.unknown.items() if id != action.id}
        if action.status == "unknown":
            unknown[action.id] = action.changed
        state = replace(self, running="" if was_running else self.running, unknown=unknown)
        if action.status == "done":
            return replace(state, failures=0)
        return state._failed() if was_running and action.status != "released" else state

    def _failed(self) -> "SessionState":
        return replace(self, failures=min(self.failures + 1, FAILURES_TO_DEGRADE))
