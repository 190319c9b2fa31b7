"""`stanchion reset`."""

import click

from stanchion.cli.remote import AdminApi, path_of, with_admin_api


@click.command("reset")
@click.argument("agent")
@click.argument("session")
@with_admin_api
def command(api: AdminApi, agent: str, session: str) -> None:
    """Let a stuck SESSION of AGENT start afresh."""
    api.post(path_of("agents", agent, "reset-session"), session=session)
    click.echo(f"Session {session} of {agent} has been reset.")
