"""Sending a request to its model, or to a fallback, and reading the reply."""

import re
import time
from typing import cast

from stanchion.core import jsonio
from stanchion.core.errors import Malformed, UpstreamFailed
from stanchion.dialects.view import BasicDialect, Dialect, Reply, ReplyStream
from stanchion.doors.model.metering import Meter, input_tokens
from stanchion.doors.model.provider import ProviderError, outgoing, read_json
from stanchion.doors.model.routing import Routing
from stanchion.doors.model.visit import Visit
from stanchion.pipeline.budget import BudgetSpent, Estimate
from stanchion.policy.facts import Decision
from stanchion.upstream.call import NEVER_SENT, Incoming
from stanchion.upstream.routes import Route

_STALE_REASONING = re.compile(rb"signature|prefix|binding|cannot be modified", re.IGNORECASE)


class Dispatch:
    route: Route  # the one that answered

    def __init__(self, visit: Visit, dialect: BasicDialect, routing: Routing) -> None:
        self._visit = visit
        self._dialect = dialect
        self._routing = routing
        self._exchange = exchange = visit.exchange
        self.reading = False  # the newest reply has begun
        self.stream: ReplyStream | None = None
        request, review = visit.request, exchange.agent.output
        # A write's status goes into a header when the reply must stay valid JSON.
        structured = request.output_schema is not None and bool(request.tools)
        self.live = request.stream and (
            exchange.observing or not (review.needs_whole_reply or structured)
        )

    async def call(self, route: Route, admitted: Decision) -> Reply:
        self.reading = False
        try:
            return await self._call(route)
        except UpstreamFailed as first:
            failure = first
        if not self.reading and failure.retryable:
            async for fallback in self._routing.fallbacks(route, admitted):
                try:
                    return await self._call(fallback)
                except BudgetSpent:
                    continue
                except UpstreamFailed as next_failure:
                    failure = next_failure
                    if self.reading:
                        break
        raise failure

    async def _call(self, route: Route) -> Reply:
        try:
            return await self._attempt(route)
        except ProviderError as error:
            # After a reload has changed the prefix, the conversation goes on without its thinking.
            stale = b"thinking" in error.body and _STALE_REASONING.search(error.body)
            mendable = error.status == 400 and stale and not self._exchange.observing
            if not (mendable and self._visit.outgoing.drop_reasoning()):
                raise
        return await self._attempt(route)

    async def _attempt(self, route: Route) -> Reply:
        visit, exchange = self._visit, self._exchange
        record = exchange.record
        record.model, record.model_entry = route.label, route.entry
        record.provider = route.provider
        transport = await route.transport(visit.api)
        body, estimate = await self._reserve(route)
        meter = Meter(visit, estimate)
        try:
            with exchange.phase("model", route.label) as phase:
                streamed = visit.request.stream
                call = outgoing(exchange, phase, visit.api, "POST", visit.path, body, streamed)
                meter.sent()
                async with transport.send(call) as incoming:
                    if incoming.status >= 300:
                        meter.unbilled()
                        raise await ProviderError.read(incoming, route)
                    visit.outlet.headers = incoming.headers
                    reply = await self._read(incoming, meter)
        except UpstreamFailed as failure:
            if failure.code == NEVER_SENT:
                meter.unbilled()
            raise
        finally:
            await meter.settle()
        self.route = route
        return reply

    async def _reserve(self, route: Route) -> tuple[bytes, Estimate]:
        visit, exchange = self._visit, self._exchange
        request, output = visit.outgoing, visit.requested_output
        tariff = route.tariff and route.tariff.for_request(request.body)
        request.set_model(route.upstream_name)
        if request.stream:
            request.ask_for_usage()
        legacy = route.knows_only_max_tokens
        limitable = visit.takes_output_limit and not exchange.observing
        if output is None:
            output = exchange.agent.budget.output_ceiling
            output = min(output, (tariff and tariff.max_output) or output)
            if limitable and visit.spending.bounds_output(tariff):
                request.set_output_limit(output, legacy=legacy)
        body = request.encode()
        tokens = input_tokens(body, len(request.uninspected))
        if request.continues:
            tokens += visit.session.marked("context") or 0
        usable = min(output, request.usable_output()) if limitable else output
        estimate = Estimate(tokens, output, usable, request.choices, tariff)
        allowed = await visit.spending.reserve(estimate)
        if allowed < output:
            request.set_output_limit(allowed, legacy=legacy)
            body = request.encode()
        return body, estimate._replace(output=allowed)

    async def _read(self, incoming: Incoming, meter: Meter) -> Reply:
        visit = self._visit
        if visit.request.stream and not incoming.content_type.startswith("application/json"):
            reply = await self._read_stream(incoming, meter)
        elif self.stream and self.live:
            raise UpstreamFailed("The model answered a streamed request with a whole reply.")
        else:
            reply = self._dialect.reply(await read_json(incoming))
            self.reading, self.live = True, False
            if reply.usage is None:
                meter.guess(None, len(jsonio.encode(reply.items())) * reply.choices)
            else:
                meter.used(reply.usage)
            reply.filter(visit.filters)
        return reply

    async def _read_stream(self, incoming: Incoming, meter: Meter) -> Reply:
        outlet, record = self._visit.outlet, self._exchange.record
        record.streamed = True
        stream, live = None, self.live
        try:
            async with outlet.attended():
                while (chunk := await incoming.chunk()) is not None:
                    stream = stream or self._begin()
                    data = stream.feed(chunk)
                    if data and live:
                        await outlet.write(data)
                if stream is None:
                    raise UpstreamFailed("The model's stream was empty.", code="stream_broken")
                data, reply = stream.finish()
                if data and live:
                    await outlet.write(data)
        except Malformed as error:
            raise UpstreamFailed(f"The model's stream cannot be read: {error}") from None
        finally:
            if stream:
                meter.guess(*stream.partial_usage())
        if reply.usage:
            meter.used(reply.usage)
        return reply

    def _begin(self) -> ReplyStream:
        visit, exchange = self._visit, self._exchange
        self.reading = True
        if exchange.record.first_token is None:
            exchange.record.first_token = time.perf_counter() - exchange.started
        if self.stream and self.live:
            self.stream.restart()
        else:
            self.stream = self.new_stream()
            # While the reply is kept back, the client's stream has had nothing of this one.
            visit.outlet.stream = self.stream if self.live else self.new_stream()
        return self.stream

    def new_stream(self) -> ReplyStream:
        visit, limit = self._visit, self._exchange.revision.config.limits.body
        return cast(Dialect, self._dialect).stream(visit.outgoing, visit.filters, limit)
