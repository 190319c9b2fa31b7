"""One call to a model, from its reservation to its settlement."""

import re
import string
import time

from stanchion.core.usage import Usage
from stanchion.doors.model.visit import Visit
from stanchion.pipeline.budget import Estimate
from stanchion.state.store import Amount
from stanchion.upstream.prices import NANO

_WORD_BYTES = (string.ascii_letters + " ").encode()
_SAMPLE = 2000
_ATTACHMENT = re.compile(rb"[A-Za-z0-9+/=]{1000,}")
_TOKENS_PER_ATTACHMENT = 3000
_CHARACTERS_PER_TOKEN = 3


def input_tokens(body: bytes, attachments: int = 0) -> int:
    """On the high side: a token for every three bytes of words, and for every other byte."""
    if attachments:
        body = _ATTACHMENT.sub(b"", body)
    sample = body[:: 1 + len(body) // _SAMPLE]
    others = len(sample.translate(None, _WORD_BYTES)) / max(1, len(sample))
    tokens = len(body) * (others + (1 - others) / _CHARACTERS_PER_TOKEN)
    return int(tokens) + attachments * _TOKENS_PER_ATTACHMENT


class Meter:
    def __init__(self, visit: Visit, estimate: Estimate) -> None:
        self._visit = visit
        self._estimate = estimate
        self._started = time.perf_counter()
        self._usage: Usage | None = None

    def sent(self) -> None:
        """From now on the provider may charge for the input, whatever becomes of the reply."""
        self._usage = Usage(self._estimate.input, estimated=True)

    def unbilled(self) -> None:
        self._usage = None

    def used(self, usage: Usage) -> None:
        self._usage = usage

    def guess(self, partial: Usage | None, characters: int) -> None:
        """For a reply that broke off, or that reported no usage."""
        known = partial or Usage(self._estimate.input)
        most = self._estimate.output * self._estimate.choices
        output = max(known.output, min(most, -(-characters // _CHARACTERS_PER_TOKEN)))
        self._usage = Usage(known.input, output, known.cached, known.cache_write, estimated=True)

    async def settle(self) -> None:
        usage, tariff, record = self._usage, self._estimate.tariff, self._visit.exchange.record
        waited = int((time.perf_counter() - self._started) * 1000)
        used = Amount(milliseconds=waited)
        if usage:
            cost = tariff.cost(usage) if tariff else 0
            used = Amount(cost, usage.input + usage.output, 1, waited)
            record.cost_usd += cost / NANO
            record.usage = _added(record.usage, usage) if record.usage else usage
        await self._visit.spending.settle(used)


def _added(first: Usage, second: Usage) -> Usage:
    counts = (name for name in Usage.__struct_fields__ if name != "estimated")
    sums = {name: getattr(first, name) + getattr(second, name) for name in counts}
    return Usage(**sums, estimated=first.estimated or second.estimated)
