"""Asking OPA. Whatever is not a well-formed decision is a refusal."""

import asyncio
import logging
from typing import Protocol

import msgspec

from stanchion.config.problems import Problem
from stanchion.config.root import Config
from stanchion.core import jsonio
from stanchion.core.cache import Recent
from stanchion.core.errors import Unavailable
from stanchion.policy.binary import find_opa
from stanchion.policy.bundle import Bundle
from stanchion.policy.child import ChildOpa
from stanchion.policy.facts import Decision, PolicyInput
from stanchion.policy.verify import Verified, verify

log = logging.getLogger(__name__)

_CACHE_BYTES = 2 << 20  # of encoded inputs and decisions


class Evaluator(Protocol):
    alive: bool

    async def start(self) -> None: ...
    async def evaluate(self, body: bytes) -> bytes: ...
    async def healthy(self) -> bool: ...
    async def close(self) -> None: ...


class _Location(msgspec.Struct):
    file: str = ""
    row: int = 0


class _Fault(msgspec.Struct):
    """Without its message, which may quote an argument."""

    code: str = ""
    location: _Location = msgspec.field(default_factory=_Location)


class _Reply(msgspec.Struct):
    result: Decision | None = None
    code: str = "the decision is undefined"
    errors: tuple[_Fault, ...] = ()


_decode_reply = msgspec.json.Decoder(_Reply).decode


class Policy:
    """One revision of the policy, ready to decide."""

    def __init__(self, config: Config, bundle: Bundle, verified: Verified, opa: Evaluator) -> None:
        self.revision = bundle.revision
        self.warnings: list[Problem] = verified.warnings
        self.opa = opa
        self._bundle = bundle
        self._timeout = config.policy.timeout
        self._cacheable = verified.deterministic and not config.policy.url
        self._cache: Recent[PolicyInput, Decision] = Recent(_CACHE_BYTES)
        self._last_complaint = ""

    @classmethod
    async def start(cls, config: Config) -> "Policy":
        binary = find_opa(config.policy)
        bundle = Bundle.read(config)
        verified = await asyncio.to_thread(verify, binary, bundle, config)
        opa: Evaluator
        if config.policy.url:
            from stanchion.policy.remote import RemoteOpa

            opa = RemoteOpa(config.policy, bundle)
        else:
            opa = ChildOpa(binary, bundle, config.policy.timeout)
        try:
            await opa.start()
        except BaseException:
            await opa.close()
            raise
        return cls(config, bundle, verified, opa)

    async def decide(self, facts: PolicyInput) -> Decision:
        cacheable = self._cacheable and facts.call is None and self.opa.alive
        if cacheable and (known := self._cache.get(facts)) is not None:
            return known
        body = jsonio.encode({"input": facts})
        try:
            async with asyncio.timeout(self._timeout):
                answer = await self.opa.evaluate(body)
            reply = _decode_reply(answer)
        except TimeoutError:
            raise self._refusal(f"OPA gave no answer in {self._timeout:g} s") from None
        except OSError as error:
            raise self._refusal(f"OPA cannot be reached: {error}") from None
        except msgspec.DecodeError:
            raise self._refusal("OPA's answer is not a decision") from None
        if reply.result is None:
            faults = [f"{e.location.file}:{e.location.row}: {e.code}" for e in reply.errors]
            raise self._refusal(self._bundle.with_real_paths("; ".join(faults)) or reply.code)
        if cacheable:
            self._cache.put(facts, reply.result, len(body) + len(answer))
        return reply.result

    async def healthy(self) -> bool:
        return await self.opa.healthy()

    async def close(self) -> None:
        await self.opa.close()

    def _refusal(self, cause: str) -> Unavailable:
        if cause != self._last_complaint:
            self._last_complaint = cause
            log.error("Policy could not decide, so requests are refused: %s", cause)
        refusal = Unavailable(
            "The gateway's policy could not decide, so the request was not served. "
            "The gateway's log has the cause.",
            code="policy_unavailable",
        )
        refusal.add_note(cause)
        return refusal
