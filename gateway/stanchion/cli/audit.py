"""`stanchion audit`."""

import sys
from typing import TYPE_CHECKING

import click

from stanchion.cli.stored_state import with_config

if TYPE_CHECKING:
    from stanchion.config.root import Config


@click.group("audit")
def command() -> None:
    """Check or export the audit log."""


@command.command()
@with_config
async def verify(config: "Config") -> None:
    """Look for edited, removed, reordered and truncated records. Exits 1 if there are any."""
    from stanchion.record.audit.verify import verify as check
    from stanchion.state.open import existing_state

    async with existing_state(config) as (store, keys):
        report = await check(config, store, keys)
    for line in [*(f"Note: {note}" for note in report.notes), *report.problems]:
        click.echo(line)
    if report.problems:
        click.echo("The audit log is broken.")
        raise click.exceptions.Exit(1)
    click.echo(f"The audit log is intact. Records: {report.records:,}. Chains: {report.chains:,}.")


@command.command()
@click.argument("session", required=False)
@click.option("--agent", metavar="NAME", help="Only this agent's records.")
@click.option("--excerpts", is_flag=True, help="Add the redacted beginning of each step's texts.")
@with_config
async def export(config: "Config", session: str | None, agent: str | None, excerpts: bool) -> None:
    """Print SESSION as JSON Lines, one step a line. Without SESSION, print every record."""
    from stanchion.record.export import all_records, as_line, session_records
    from stanchion.record.history import existing_history

    if excerpts and not session:
        raise click.UsageError("--excerpts needs a SESSION.")
    write = sys.stdout.buffer.write
    async with existing_history(config) as history:
        if not session:
            async for record in all_records(config, history, agent):
                write(as_line(record))
            return
        records = await session_records(config, history, session, agent)
    if not records:
        raise click.ClickException(f"There is no record of a session {session!r}.")
    for record in records:
        write(as_line(record, excerpts=excerpts))
