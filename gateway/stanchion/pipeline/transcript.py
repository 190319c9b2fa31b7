"""What has happened in a session, from the request's history and from the gateway's own memory."""

import time
from functools import cached_property

from msgspec.structs import replace

from stanchion.core import jsonio
from stanchion.core.errors import Malformed
from stanchion.core.jsonio import Json
from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.history import History
from stanchion.pipeline.memory import Origin, Step
from stanchion.pipeline.pieces import CallSeen, Piece
from stanchion.pipeline.sessions import Session

_LONGEST_KEPT = 32_000
_UNPROMPTED_WINDOW = 600  # how far back loops are counted where no user turn ever ends them


class Transcript:
    """Worked out only when a call has to be judged. The tool door has no history."""

    def __init__(self, exchange: Exchange, session: Session, history: History | None) -> None:
        self._exchange = exchange
        self._session = session
        self._history = history
        self._runs: dict[str, Step] | None = None

    @cached_property
    def turn(self) -> str:
        """A name for the newest user turn."""
        history = self._history
        if not (history and history.user_turns):
            return str(self._session.marked("turn") or "")
        fingerprint = history.name_of(history.request.turns[history.user_turns[-1]])
        return f"{''.join(history.request.continues)}{fingerprint}.{len(history.user_turns)}"

    @cached_property
    def steps(self) -> list[Step]:
        """Oldest first. What the gateway saw for itself outranks what the history says."""
        remembered = self._session.memory.steps
        told = (
            [step for seen in self._history.calls if (step := self.step(seen))]
            if self._history
            else []
        )
        names = {step_name(step) for step in told}
        return [
            *(s for name, s in remembered.items() if name not in names and s.status != "released"),
            *told,
        ]

    def this_turn(self) -> list[Step]:
        oldest = 0 if self.turn else time.time() - _UNPROMPTED_WINDOW
        return [s for s in self.steps if s.turn == self.turn and (not s.time or s.time > oldest)]

    def writes_this_turn(self) -> list[Step]:
        """Most replies follow none, and then no step is worked out."""
        history, profile = self._history, self._exchange.profile
        assert history
        latest = history.user_turns[-1] if history.user_turns else -1
        if not self._session.memory.steps and not any(
            seen.tool and seen.tool.writes and seen.result_turn > latest and self._failed(seen)
            for seen in history.calls
        ):
            return []
        return [step for step in self.this_turn() if profile.tool(step.tool).writes]

    def _failed(self, seen: CallSeen) -> bool:
        assert seen.result
        if seen.failed is None:
            text = seen.outputs[0].raw if seen.outputs else ""
            seen.failed = self._exchange.profile.failures.failed(text, seen.result.failed)
        return seen.failed

    def step(self, seen: CallSeen) -> Step | None:
        remembered, result = self._session.memory.steps, seen.result
        if seen.call and seen.piece and seen.tool:
            assert self._history
            if seen.arguments is None:
                args = _arguments(seen.piece)
                seen.arguments = args, self.key(self._exchange, seen.tool.name, args)
            args, key = seen.arguments
            latest = self._history.user_turns[-1] if self._history.user_turns else -1
            turn = self.turn if seen.piece.turn > latest else "earlier"
            step = Step(seen.call.id, seen.tool.name, key, args, turn, "released")
            known = remembered.get(step_name(step))
        else:
            assert result
            known = next((s for s in reversed(remembered.values()) if s.id == result.call_id), None)
            if known is None:
                return None
            step = replace(known)
        if result:
            step.result = "\n".join([piece.raw for piece in seen.outputs])
            step.result_digest = "".join([piece.digest for piece in seen.outputs]) or "empty"
            step.status = "failed" if self._failed(seen) else "ok"
        if known:
            step.action = known.action
            step.proposed, step.tainted, step.sources = known.proposed, known.tainted, known.sources
        if ran := self._as_recorded(step, known):
            step.status, step.result = ran.status, ran.result
            step.action, step.recorded = ran.action, True
        return step

    def _as_recorded(self, step: Step, known: Step | None) -> Step | None:
        """The tool door's own record of a call, whatever id the history gives it."""
        if known and known.recorded:
            return known
        if self._runs is None:
            steps = sorted(self._session.memory.steps.values(), key=lambda each: each.time)
            self._runs = {s.key: s for s in steps if s.recorded and s.status != "refused"}
        ran = self._runs.get(step.key)
        return ran if ran and (known is None or ran.time >= known.time) else None

    @staticmethod
    def key(exchange: Exchange, tool: str, arguments: Json) -> str:
        return exchange.digest(f"{tool}\0{jsonio.canonical(arguments).decode()}")

    @cached_property
    def origins(self) -> list[Origin]:
        return [*self._session.memory.origins.values(), *self._carried().values()]

    def user_request(self) -> str:
        said = [origin.text for origin in self.origins if origin.origin == "user"]
        history = self._history
        if history and history.user_turns:
            latest = history.user_turns[-1]
            texts = [p.raw for p in history.pieces if p.turn == latest and p.channel == "user"]
            return "\n\n".join(texts)
        return said[-1] if said else ""

    def keep_origins(self) -> None:
        """For a request that the next one may continue without repeating it."""
        for digest, origin in self._carried().items():
            self.keep_origin(digest, origin)

    def keep_origin(self, digest: str, origin: Origin) -> None:
        if digest not in self._session.memory.origins:
            kept = replace(origin, text=_shortened(origin.text), asked=_shortened(origin.asked))
            self._session.remember("origins", digest, kept)

    def keep(self, step: Step) -> None:
        small = len(jsonio.encode(step.args)) <= _LONGEST_KEPT
        kept = replace(
            step, args=step.args if small else {}, result=_shortened(step.result), time=time.time()
        )
        earlier = self._session.memory.steps.get(step_name(step))
        if earlier and earlier.recorded and not (step.recorded or step.proposed):
            kept.id += " again"  # A withheld repeat with the same id does not erase an outcome.
        self._session.remember("steps", step_name(kept), kept)

    def _carried(self) -> dict[str, Origin]:
        history = self._history
        if history is None:
            return {}
        asked = {id(out): c.piece.raw for c in history.calls if c.piece for out in c.outputs}
        origins = {}
        for piece in history.pieces:
            role = history.request.turns[piece.turn].role if piece.turn >= 0 else None
            tool = piece.tool.name if piece.tool else None
            if piece.channel == "tool_result" or piece.flagged:
                trusted = piece.tool and piece.tool.trusted and not piece.flagged
                origin = Origin(
                    "trusted_tool" if trusted else "untrusted_tool",
                    piece.raw,
                    tool,
                    asked.get(id(piece), ""),
                )
            elif piece.channel == "user":
                origin = Origin("user", piece.raw)
            elif role == "system":
                origin = Origin("operator", piece.raw)
            else:
                continue
            origins[origin.origin + piece.digest] = origin
        return origins


def step_name(step: Step) -> str:
    """Some models give every call the same id."""
    return f"{step.id} {step.key}"


def _arguments(piece: Piece) -> Json:
    try:
        parsed = jsonio.decode(piece.raw or "{}")
    except Malformed:
        parsed = None
    return parsed if isinstance(parsed, dict) else {"input": piece.raw}


def _shortened(text: str) -> str:
    """Ends at a space, since half of an address could pass for another one."""
    return text if len(text) <= _LONGEST_KEPT else text[:_LONGEST_KEPT].rpartition(" ")[0]
