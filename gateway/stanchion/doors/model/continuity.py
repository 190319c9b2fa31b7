"""Keeps the provider's view of a conversation whole, although the client saw an edited one."""

from stanchion.actions.action import Action
from stanchion.core import jsonio
from stanchion.core.errors import TooLarge
from stanchion.core.jsonio import JsonObject
from stanchion.dialects.view import Dialect, Reply, Turn
from stanchion.doors.model.calls import Verdict
from stanchion.doors.model.visit import Visit
from stanchion.pipeline.memory import Unsent
from stanchion.pipeline.pieces import Piece
from stanchion.pipeline.proposals import proposal_links
from stanchion.pipeline.transcript import step_name
from stanchion.pipeline.vault import NOTE
from stanchion.record.record import Outcome


class Continuity:
    def __init__(self, visit: Visit, dialect: Dialect) -> None:
        self._visit = visit
        self._dialect = dialect
        self._exchange = visit.exchange
        self._session = visit.session
        self.hidden: list[JsonObject] = []  # attempts that were refused before the client saw them
        self._spliced: set[str] = set()

    async def take_results(self) -> None:
        """Count each new result once, and keep what a later request will not repeat."""
        visit, session = self._visit, self._session
        history, transcript = visit.history, visit.transcript
        continuable = visit.request.stored or bool(visit.request.continues)
        for number, seen in enumerate(history.calls):
            if seen.result_turn <= history.last_reply or not (step := transcript.step(seen)):
                continue
            name = f"{step_name(step)} {number}"
            if step.recorded or name in session.memory.counted:
                continue
            session.remember("counted", name, True)
            tool, ok = self._exchange.profile.tool(step.tool), step.status == "ok"
            shown = tool.name if tool.known else visit.conceal(tool.name[:128])
            self._exchange.record.outcomes.append(
                Outcome(shown, "ok" if ok else "failed", tool.known)
            )
            if step.action:
                await self._exchange.gateway.actions.report(step.action, ok)
            if continuable or self._is_required(step.tool):
                transcript.keep(step)
        if continuable:
            session.mark("turn", transcript.turn)
            transcript.keep_origins()

    def _is_required(self, tool: str) -> bool:
        """Then the tool door, which sees no history, may ask how the call ended."""
        exchange = self._exchange
        rules = (*exchange.revision.config.tools.values(), *exchange.agent.tool_rules.values())
        return any(
            each.tool == tool for rule in rules if rule.requires for each in rule.requirements
        )

    def map_back(self) -> None:
        """Put back the turns that the provider knows, and what we told it between them."""
        visit, memory = self._visit, self._session.memory
        request = visit.request
        if self._exchange.agent.pii.note:
            request.add_system_note(NOTE)
        if memory.splices or memory.notes:
            keys = visit.history.turn_keys()
            for turn, key, before in zip(request.turns, keys, ["", *keys], strict=False):
                if turn.role == "assistant" and (items := memory.splices.get(f"{before} {key}")):
                    request.replace_turn(turn, items)
                if key in memory.notes:
                    request.insert_after(turn, memory.notes[key])
        for id in request.continues:
            answered = {seen.result.call_id for seen in visit.history.calls if seen.result}
            for call_id, items in memory.owed.get(id, {}).items():
                if call_id not in answered:
                    request.insert_after(None, items)
            if id in memory.unsent:
                request.insert_after(None, memory.unsent[id].items)
            if id in memory.stored and memory.stored[id][1] != id:
                request.continue_from(memory.stored[id][1])

    async def keep_unsent(self, reply: Reply, text: str) -> None:
        """After `map_back`: keep this turn and our answer for the request that continues it."""
        visit, screening = self._visit, self._visit.intake.screening
        request, exchange = visit.request, self._exchange
        if not request.stored:
            return
        # A person's answer is redacted as it would be in a history that the client resends.
        piece = Piece(text, exchange.digest(text), None)
        await exchange.revision.scanner.scan([piece], exchange.profile.left_types)
        screening.learn(piece, newest=False)
        request.follow(self._dialect.text_reply(request.model, screening.redactor.mask(piece)), [])
        encoded = jsonio.encode(request.body.get(self._dialect.history) or [])
        if len(encoded) > (most := exchange.revision.config.limits.body):
            raise TooLarge(f"The turns that wait for a person exceed {most} bytes (limits.body).")
        items = jsonio.decode(encoded)  # a copy, since other requests may share these items
        self._session.remember("unsent", reply.id, Unsent(items, [*request.uninspected]))

    def pass_on_unsent(self, reply: Reply) -> None:
        """For a reply whose own turn is not kept."""
        for id in self._visit.request.continues:
            if unsent := self._session.memory.unsent.get(id):
                self._session.remember("unsent", reply.id, unsent)

    async def decided_holds(self) -> list[Action]:
        """Those that the model has not heard of."""
        actions, decided = self._exchange.gateway.actions, []
        for id in [id for id, untold in self._session.memory.holds.items() if untold]:
            action = await actions.get(id)
            if action is None or action.status not in ("pending", "approved", "denied", "expired"):
                self._session.remember("holds", id, False)
            elif action.status != "pending":
                decided.append(action)
        return decided

    def tell(self, decided: list[Action]) -> None:
        visit = self._visit
        turns = visit.request.turns
        if not decided or not turns or turns[-1].role == "assistant":
            return
        items = self._dialect.note("\n".join([visit.conceal(_news(action)) for action in decided]))
        visit.request.insert_after(turns[-1], items)
        key = visit.history.turn_keys()[-1]
        self._session.remember("notes", key, [*self._session.memory.notes.get(key, ()), *items])
        for action in decided:
            self._session.remember("holds", action.id, False)

    def refused_attempt(self, reply: Reply, verdicts: list[Verdict]) -> None:
        errors = self._dialect.tool_errors([(v.call, v.for_model()) for v in verdicts])
        self._visit.request.follow(reply, errors)
        self.hidden += [*reply.items(), *errors]

    def keep_steps(self, verdicts: list[Verdict]) -> None:
        visit = self._visit
        self._session.mark("turn", visit.transcript.turn)
        for verdict in verdicts:
            if verdict.fate != "delivered":
                visit.transcript.keep(verdict.step(visit.judge))
            if verdict.action:
                untold = verdict.action.status != "expired" and verdict.fate == "pending"
                self._session.remember("holds", verdict.action.id, untold)

    def splice(
        self, reply: Reply, choice: int, items: list[JsonObject], gone: list[Verdict]
    ) -> None:
        """For a turn that has lost calls, or gained text of ours."""
        errors = {v.call.id: self._dialect.tool_errors([(v.call, v.for_model())]) for v in gone}
        answers = self._dialect.tool_errors([(v.call, v.for_model()) for v in gone]) if gone else []
        self._spliced.add(key := self._splice_key(reply.turn(choice)))
        self._session.remember("splices", key, [*self.hidden, *items, *answers])
        if errors and self._visit.request.stored:
            self._session.remember("owed", reply.id, errors)

    def _splice_key(self, reply: Turn) -> str:
        """With the turn before it, since a text or a short call id can recur in a session."""
        history = self._visit.history
        return f"{''.join(history.turn_keys()[-1:])} {history.key_of_next(reply)}"

    def _drop_stale_splice(self, reply: Turn) -> None:
        """One that was made for an earlier answer to the same request."""
        key = self._splice_key(reply)
        if key not in self._spliced and self._session.memory.splices.get(key):
            self._session.remember("splices", key, [])

    def remember_words(self, turn: Turn) -> None:
        originals = self._visit.filters.originals
        for text in (*turn.texts, *turn.extras):
            if text.value in originals:
                self.remember_written(text.value, originals[text.value])

    def remember_written(self, delivered: str, original: str) -> None:
        digest = self._exchange.digest(delivered)
        if digest not in self._session.memory.written:
            self._session.remember("written", digest, "" if original == delivered else original)

    async def save(self, reply: Reply, model: str, verdicts: list[Verdict]) -> None:
        visit, session, links = self._visit, self._session, {}
        stored = reply.ids if visit.request.stored or visit.request.continues else ()
        for choice in range(reply.choices):
            turn = reply.turn(choice)
            self.remember_words(turn)
            fingerprint = visit.history.fingerprint(turn)
            splices = session.memory.splices
            if splices and any(fingerprint in key for key in splices):
                self._drop_stale_splice(turn)
            session.remember("replies", fingerprint, True)
            links.update(visit.lineage.links(session, turn, fingerprint, stored))
        if verdicts:
            released = [verdict.proposal for verdict in verdicts if verdict.fate == "released"]
            links.update(await proposal_links(self._exchange, session, released))
        if stored:
            session.remember("stored", reply.id, [model, reply.upstream_id])
            if model and reply.usage:  # An answer of ours says nothing of the context's size.
                session.mark("context", reply.usage.input + reply.usage.output)
        await self._exchange.save(session, links)


def _news(action: Action) -> str:
    notes = [s.note for s in (*action.approvals, action.denial) if s and s.note]
    said = f" The approver's note: {' '.join(notes)}" if notes else ""
    what = f"The call to {action.tool}" if action.kind == "call" else "The matter"
    outcome = {
        "approved": "was approved. It has not run yet: make the same call again, with exactly the "
        "same arguments, and it will run.",
        "denied": "was denied, and has not run. Do not try it again.",
        "expired": "expired with no approval, and has not run.",
    }[action.status]
    return f"[Gateway] {what} that was held as {action.id} {outcome}{said}"
