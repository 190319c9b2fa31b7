"""`stanchion grant`."""

import click

from stanchion.cli.remote import AdminApi, path_of, with_admin_api


@click.command("grant")
@click.argument("agent")
@click.option("--usd", type=click.FloatRange(0), default=0)
@click.option("--tokens", type=click.IntRange(0), default=0)
@click.option("--steps", type=click.IntRange(0), default=0)
@click.option("--session", help="Raise this session's caps, not today's.")
@click.option("--month", is_flag=True, help="Raise this month's caps, not today's.")
@with_admin_api
def command(api: AdminApi, agent: str, session: str | None, month: bool, **extra: float) -> None:
    """Give AGENT extra budget."""
    if session and month:
        raise click.UsageError("Give either --session or --month.")
    if not any(extra.values()):
        raise click.UsageError("Give --usd, --tokens or --steps.")
    period = "session" if session else "month" if month else "day"
    api.post(path_of("agents", agent, "grant"), period=period, session=session, **extra)
    amounts = ", ".join(f"{amount:,} {unit}" for unit, amount in extra.items() if amount)
    click.echo(f"Granted {agent} {amounts} for this {period}.")
