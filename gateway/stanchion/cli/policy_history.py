"""Recorded decisions, for the `policy` commands."""

from collections.abc import AsyncIterator, Iterator

import click
import msgspec

from stanchion.config.root import Config
from stanchion.policy.facts import Decision, PolicyInput
from stanchion.record.history import existing_history
from stanchion.record.record import Record


def decisions_of(record: Record) -> Iterator[tuple[PolicyInput, Decision]]:
    for decided in record.detail.decisions if record.detail else ():
        yield (
            msgspec.convert(decided.input, PolicyInput),
            msgspec.convert(decided.decision, Decision),
        )


async def recorded_traffic(
    config: Config, since: float, agent: str | None
) -> AsyncIterator[tuple[Record, PolicyInput, Decision]]:
    """Oldest first. Finding none is an error, as it would prove nothing."""
    found = False
    async with existing_history(config) as history:
        async for record in history.records(since, agent=agent):
            for facts, decision in decisions_of(record):
                found = True
                yield record, facts, decision
    if not found:
        raise click.ClickException(
            "No decisions are recorded for that time. Check --since, --agent and retention.details."
        )
