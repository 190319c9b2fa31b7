"""`stanchion pause`."""

import click

from stanchion.cli.remote import AdminApi, path_of, with_admin_api


@click.command("pause")
@click.argument("agent")
@with_admin_api
def command(api: AdminApi, agent: str) -> None:
    """Refuse every request of AGENT, at once and on every replica."""
    api.post(path_of("agents", agent, "pause"))
    click.echo(f"{agent} is paused.")
