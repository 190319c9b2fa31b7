"""One request from its key to its audit record, at either door."""

import asyncio
import logging
import random
import re
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from types import TracebackType
from typing import Literal, Self

from stanchion.actions.action import Action
from stanchion.config.agents import Agent
from stanchion.core import jsonio
from stanchion.core.errors import ClientGone, RateLimited, Refusal, Unavailable, UpstreamFailed
from stanchion.core.ids import new_id
from stanchion.pipeline.gateway import Gateway
from stanchion.pipeline.identity import Profile, end_user
from stanchion.pipeline.sessions import Session
from stanchion.policy.facts import (
    INPUT_VERSION,
    CallFacts,
    Decision,
    OutputFacts,
    PolicyInput,
    RequestFacts,
    SessionFacts,
    User,
)
from stanchion.record.record import Decided, Detail, Phase, Record

_log = logging.getLogger(__name__)

PhaseName = Literal["input", "model", "behavior", "tool", "approval", "output"]

_TRACEPARENT = re.compile(r"(?!ff)[\da-f]{2}-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-(\w\w)")
_SESSION_HEADERS = (
    "x-stanchion-session", "x-claude-code-session-id", "session_id", "session-id", "thread_id",
    "thread-id",
)  # fmt: skip
_PLAIN_ID = re.compile(r"[\w.:-]{1,128}", re.ASCII)
_WAITS = ("model", "tool", "approval")
_STRICTNESS = {"": 0, "allow": 1, "hold": 2, "deny": 3}


def pause_key(agent: str) -> str:
    return f"paused:{agent}"


class Exchange:
    profile: Profile
    agent: Agent
    agent_name: str

    def __init__(
        self,
        gateway: Gateway,
        door: Literal["model", "tool"],
        event: str,
        headers: Mapping[str, str],
    ) -> None:
        self.gateway = gateway
        self.revision = gateway.current
        self.door: Literal["model", "tool"] = door
        self.headers = headers
        self.user: User | None = None
        self.observing = False
        self.started = time.perf_counter()
        self.detail = Detail()
        ids = f"{random.getrandbits(192):048x}"
        self.record = Record(
            id=new_id("req"),
            time=time.time(),
            kind=door,
            event=event,
            revision=self.revision.id,
            trace_id=ids[:32],
            span_id=ids[32:],
            detail=self.detail,
        )
        self.continue_trace(headers.get("traceparent"))

    def continue_trace(self, traceparent: object) -> None:
        if isinstance(traceparent, str) and (parent := _TRACEPARENT.match(traceparent)):
            record = self.record
            record.trace_id, record.parent_span_id = parent[1], parent[2]
            record.sampled = parent[3][1] in "13579bdf"

    async def __aenter__(self) -> Self:
        self.gateway.requests += 1
        self.revision.requests += 1
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self.gateway.requests -= 1
        self.revision.requests -= 1
        record, crash = self.record, None
        if isinstance(error, Refusal):
            self.refused(error)
        elif isinstance(error, asyncio.CancelledError):
            record.status, record.error = 499, "cancelled"
        elif isinstance(error, Exception):
            # Only the frames: an error's own message may quote the request.
            frames = "".join(traceback.format_tb(error.__traceback__))
            _log.error("Request %s failed with %s:\n%s", record.id, type(error).__name__, frames)
            crash = Unavailable("A guard failed; see the gateway's log.", code="internal_error")
            self.refused(crash)
        record.status = record.status or 200
        record.duration = time.perf_counter() - self.started
        waited = sum([phase.end - phase.start for phase in record.phases if phase.name in _WAITS])
        record.overhead = max(0.0, record.duration - waited)
        self.gateway.recorder.write(record)
        if crash:
            raise crash from None

    async def admit(self, *, metered: bool = True) -> None:
        await self.identify(metered=metered)
        await self.check()

    async def identify(self, *, metered: bool = True) -> None:
        gateway = self.gateway
        self.become(self.revision.identities.agent(self.headers))
        gateway.recorder.check()
        if gateway.requests > self.revision.config.limits.concurrency:
            raise RateLimited(
                "The gateway is serving as many requests as limits.concurrency allows.",
                code="overloaded",
                retry_after=1,
            )
        if self.agent.user:
            self._act_for(await end_user(self.agent, self.headers))
        if metered and (rate := self.agent.rate.requests_per_minute):
            wait = await gateway.store.hit(f"rate:{self.agent_name}", rate, 60)
            if wait:
                message = f"This agent may send {rate} requests a minute."
                self.enforce(RateLimited(message, retry_after=wait))

    async def admit_for(self, action: Action) -> None:
        """Act for the agent and the user whose action this is."""
        profile = self.revision.identities.profiles.get(action.agent)
        if profile is None:
            raise Refusal(f"The agent {action.agent} is no longer configured.")
        self.become(profile)
        self._act_for(None if action.user is None else User(action.user, action.user_roles))
        self.headers = {**self.headers, "x-stanchion-session": action.session}
        if action.trace_id:
            self.record.trace_id, self.record.parent_span_id = action.trace_id, action.span_id
            self.record.sampled = action.sampled
        self.gateway.recorder.check()
        await self.check()

    async def check(self, also: Sequence[str] = ()) -> list[bytes | None]:
        """Refuse if the agent is paused. Other keys can be read in the same round trip."""
        paused, *values = await self.gateway.store.get([pause_key(self.agent_name), *also])
        if paused:
            raise Refusal(f"The agent {self.agent_name} is paused.", code="agent_paused")
        return values

    def stated_session(self) -> str | None:
        if self.headers.keys().isdisjoint(_SESSION_HEADERS):
            return None
        stated = next(filter(None, map(self.headers.get, _SESSION_HEADERS)), None)
        return self.session_id(stated) if stated else None

    def enter(self, session: Session) -> None:
        record = self.record
        record.session = session.id
        if not record.parent_span_id:
            # A caller that does not trace still gets one trace for its whole run.
            record.trace_id = session.marked("trace") or record.trace_id
            session.mark("trace", record.trace_id)

    def session_id(self, stated: str) -> str:
        """An id that is safe in logs and headers, whatever the caller sent."""
        return stated if _PLAIN_ID.fullmatch(stated) else f"ses_{self.digest(stated)}"

    def digest(self, text: str) -> str:
        return self.revision.scanner.digest(text)

    def link(self, kind: str, value: str) -> str:
        """A store key that only this agent and this end user can arrive at."""
        scoped = f"{self.agent_name}\0{self.record.user}\0{value}"
        return f"{kind}:{self.revision.scanner.digest(scoped)}"

    async def save(self, session: Session, links: Mapping[str, bytes]) -> None:
        await self.gateway.sessions.save(session, self.revision.config.retention.sessions, links)

    async def decide(
        self, session: SessionFacts, facts: RequestFacts | CallFacts | OutputFacts
    ) -> Decision:
        name, user, door = self.agent_name, self.user, self.door
        if isinstance(facts, RequestFacts):
            asked = PolicyInput(INPUT_VERSION, "input", door, name, user, session, request=facts)
        elif isinstance(facts, CallFacts):
            asked = PolicyInput(INPUT_VERSION, "tool_call", door, name, user, session, call=facts)
        else:
            asked = PolicyInput(INPUT_VERSION, "output", door, name, user, session, output=facts)
        decision = await self.revision.policy.decide(asked)
        self.detail.decisions.append(Decided(asked, decision))
        return decision

    def obey(self, decision: Decision, conceal: Callable[[str], str]) -> None:
        """Record a decision on a whole request or reply, and refuse what it denies."""
        record = self.record
        self.verdict(decision.verdict)
        if decision.warn:
            record.warnings += tuple(conceal(reason.message) for reason in decision.warn)
        if decision.verdict != "allow":
            reasons = tuple(conceal(message) for message in decision.messages)
            record.rules += tuple(reason.rule for reason in decision.reasons)
            if decision.verdict == "deny":
                self.enforce(Refusal(f"Refused by policy: {' '.join(reasons)}", reasons=reasons))
            else:
                record.reasons += reasons

    def refresh(self) -> None:
        """Go on under the newest revision, as a request must that has waited for a person."""
        current = self.gateway.current
        profile = current.identities.profiles.get(self.agent_name)
        if profile is None:
            raise Refusal(f"The agent {self.agent_name} is no longer configured.")
        self.revision.requests -= 1
        current.requests += 1
        self.revision, self.record.revision = current, current.id
        self.become(profile)

    def verdict(self, verdict: Literal["allow", "hold", "deny"]) -> None:
        """The record keeps the strictest."""
        if _STRICTNESS[verdict] > _STRICTNESS[self.record.verdict]:
            self.record.verdict = verdict

    def enforce(self, refusal: Refusal) -> None:
        """Raise a refusal that `observe` mode only records."""
        if not self.observing:
            raise refusal
        self._note(refusal)

    def refused(self, refusal: Refusal) -> None:
        self.record.status, self.record.error = refusal.status, refusal.code
        if isinstance(refusal, ClientGone | UpstreamFailed):
            self.record.reasons += refusal.reasons
        else:
            self._note(refusal)

    def phase(self, name: PhaseName, subject: str = "") -> "_Timed":
        return _Timed(self, name, subject)

    def traceparent(self, phase: Phase) -> str:
        phase.span_id = phase.span_id or f"{random.getrandbits(64):016x}"
        flags = "00" if self.record.sampled is False else "01"
        return f"00-{self.record.trace_id}-{phase.span_id}-{flags}"

    def response_headers(self) -> list[tuple[bytes, bytes]]:
        headers = [(b"x-stanchion-request", self.record.id.encode())]
        if self.record.session:
            headers.append((b"x-stanchion-session", self.record.session.encode()))
        return headers

    def _note(self, refusal: Refusal) -> None:
        record = self.record
        record.verdict = "deny"
        reasons = refusal.reasons
        if refusal.status in (400, 404):
            # These quote the request.
            reasons = tuple(self.revision.scanner.blanked(reason) for reason in reasons)
        record.reasons += reasons
        record.rules = record.rules or (refusal.code,)

    def become(self, profile: Profile) -> None:
        self.profile, self.agent, self.agent_name = profile, profile.agent, profile.name
        self.record.agent = profile.name
        self.record.observed = self.observing = profile.agent.mode == "observe"

    def _act_for(self, user: User | None) -> None:
        self.user = user
        self.record.user = self.gateway.keys.digest(jsonio.utf8(user.id)).hex() if user else ""


class _Timed:
    __slots__ = ("_phase", "_started")

    def __init__(self, exchange: Exchange, name: PhaseName, subject: str) -> None:
        self._started = exchange.started
        now = time.perf_counter() - exchange.started
        self._phase = Phase(name, now, now, subject)
        exchange.record.phases.append(self._phase)

    def __enter__(self) -> Phase:
        return self._phase

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self._phase.end = time.perf_counter() - self._started
        if isinstance(error, Refusal):
            self._phase.error = error.code
