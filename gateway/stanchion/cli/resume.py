"""`stanchion resume`."""

import click

from stanchion.cli.remote import AdminApi, path_of, with_admin_api


@click.command("resume")
@click.argument("agent")
@with_admin_api
def command(api: AdminApi, agent: str) -> None:
    """Let a paused AGENT go on."""
    api.post(path_of("agents", agent, "resume"))
    click.echo(f"{agent} is running.")
