"""What is known about one model request once its input has been screened."""

from functools import cached_property

from stanchion.core import jsonio
from stanchion.dialects.view import BasicDialect, Request
from stanchion.doors.model.outlet import Outlet
from stanchion.pipeline.body import Body
from stanchion.pipeline.budget import Spending
from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.intake import Intake
from stanchion.pipeline.judge import Judge
from stanchion.pipeline.lineage import Lineage
from stanchion.pipeline.review.filters import Filters
from stanchion.pipeline.review.wording import Voice
from stanchion.pipeline.sessions import Session
from stanchion.pipeline.transcript import Transcript


class Visit:
    session: Session
    intake: Intake
    transcript: Transcript
    filters: Filters
    spending: Spending
    takes_output_limit = True

    def __init__(
        self, exchange: Exchange, outlet: Outlet, dialect: BasicDialect, path: str, body: bytes
    ) -> None:
        self.exchange = exchange
        self.outlet = outlet
        self.path = path
        self._body = Body(exchange, dialect, body)
        self.history = self._body.history
        self.request: Request = self.history.request
        # In `observe` mode the guards work on a copy that goes nowhere.
        self._unguarded = dialect.request(jsonio.decode(body)) if exchange.observing else None
        # Two requests with the same texts may still differ in their images or files.
        opaque = self.request.uninspected or self.request.compacted
        self.attachments_digest = exchange.gateway.keys.digest(body).hex() if opaque else ""
        self.api = dialect.api
        self.requested_model = self.request.model
        self.requested_output = self.request.output_limit
        self.lineage = Lineage(exchange, self.history)

    async def screen(self, session: Session) -> None:
        exchange = self.exchange
        self.session = session
        self.intake = await self._body.screen(session)
        self.history, self.request = self._body.history, self._body.history.request
        for id in self.request.continues:
            # These go to the provider with this request, so policy and the estimate count them.
            if unsent := session.memory.unsent.get(id):
                self.request.uninspected = [*unsent.uninspected, *self.request.uninspected]
                exchange.record.uninspected = tuple(self.request.uninspected)
        self.transcript = Transcript(exchange, session, self.history)
        self.filters = Filters(self.intake.screening, self.transcript, self.request)
        self.spending = Spending(exchange, session)

    @property
    def outgoing(self) -> Request:
        return self._unguarded or self.request

    def conceal(self, text: str) -> str:
        return self.intake.screening.vault.conceal(text)

    @cached_property
    def judge(self) -> Judge:
        return Judge(self.intake.screening, self.transcript)

    @cached_property
    def voice(self) -> Voice:
        return Voice(self.exchange.agent.wording, self.transcript.user_request())

    def redacted_user_turn(self) -> str:
        """The newest one, as a model may see it."""
        turns = self.history.user_turns
        texts = self.request.turns[turns[-1]].texts if turns else ()
        return "\n\n".join([text.value for text in texts])
