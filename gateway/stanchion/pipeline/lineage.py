"""Which session a model request belongs to."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from stanchion.core.errors import NotFound
from stanchion.dialects.view import Turn
from stanchion.pipeline import budget
from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.history import History
from stanchion.pipeline.sessions import Session

_FORK = b"~"  # before a session id that was reached by text alone
_UNIQUE_ID = 16  # shorter call ids, such as `call_1`, recur in other conversations
_HOLD = re.compile(r"hold_[0-9a-f]{27}")


class Lineage:
    def __init__(self, exchange: Exchange, history: History) -> None:
        self._exchange = exchange
        self._history = history
        self._stated = exchange.stated_session()
        self._names_a_hold = False
        self._stored = [stored_link(exchange, id) for id in history.request.continues]

    def keys(self) -> list[str]:
        """The links to look up, the surest first."""
        keys = list(self._stored)
        if not self._stated:
            if continued := self._history.continued():
                keys.append(self._exchange.link("after", continued))
            last = next((seen.call for seen in reversed(self._history.calls) if seen.call), None)
            if last and len(last.id) >= _UNIQUE_ID:
                keys.append(self._exchange.link("call", last.id))
            if continued and (hold := self._hold_named()):
                self._names_a_hold = True
                keys.append(self._exchange.link("hold", hold))
        return keys

    def _hold_named(self) -> str | None:
        texts = self._history.request.turns[self._history.last_reply].texts
        found = _HOLD.search(texts[-1].value) if texts else None
        return found[0] if found else None

    async def session(self, links: Sequence[bytes | None], resumed: str | None) -> Session:
        exchange = self._exchange
        sessions, agent, user = exchange.gateway.sessions, exchange.agent_name, exchange.record.user
        if not all(links[: len(self._stored)]):
            raise not_stored()
        if self._names_a_hold and any(links[:-1]):
            links = links[:-1]  # A model can be made to name someone else's.
        found = [link for link in links if link]
        linked = next((link.decode() for link in found if not link.startswith(_FORK)), None)
        if id := resumed or self._stated or linked:
            session = await sessions.open(agent, user, id)
            if self._stored and linked and linked != id:
                # The provider's copy of the history belongs to that session.
                sessions.inherit(session, (await sessions.open(agent, user, linked)).memory)
        elif found:
            parent = await sessions.open(agent, user, found[0].removeprefix(_FORK).decode())
            session = sessions.new(agent, user)
            # Someone else may have had the same conversation under another system prompt.
            present = {piece.digest for piece in self._history.pieces}
            values = {
                v: entry for v, entry in parent.memory.values.items() if entry.anchor in present
            }
            sessions.inherit(session, replace(parent.memory, values=values))
            await budget.inherit(exchange, session, parent)
            exchange.record.parent_session = parent.id
        else:
            session = sessions.new(agent, user)
        exchange.enter(session)
        return session

    def links(
        self, session: Session, reply: Turn, fingerprint: str, stored: Sequence[str]
    ) -> dict[str, bytes]:
        """What lets the next request find this session."""
        exchange, id = self._exchange, session.id.encode()
        links = {stored_link(exchange, stored_id): id for stored_id in stored}
        if not self._stated:
            # Once a history holds an id of ours, it cannot be someone else's.
            memory = session.memory
            ours = memory.holds or any(step.proposed for step in memory.steps.values())
            after = exchange.link("after", self._history.chain + fingerprint)
            links[after] = id if ours else _FORK + id
            for hold, untold in memory.holds.items():
                if untold:
                    links[exchange.link("hold", hold)] = id
            for call in reply.calls:
                if len(call.id) >= _UNIQUE_ID:
                    links[exchange.link("call", call.id)] = id
        return links


def stored_link(exchange: Exchange, id: str) -> str:
    return exchange.link("stored", id)


def not_stored() -> NotFound:
    """The same answer for what is someone else's and for what does not exist."""
    return NotFound(
        "This agent has no stored response or item with that id. "
        "Only what came through this gateway can be fetched or continued.",
        code="previous_response_not_found",
    )
