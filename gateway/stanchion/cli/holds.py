"""`stanchion holds`: the approvers' queue in a terminal."""

import json
from collections.abc import Iterable

import click

from stanchion.cli import hold_text
from stanchion.cli.remote import AdminApi, path_of, with_admin_api

_note = click.option("--note", "-m", default="", help="Kept with the decision; the model is told.")
_as_json = click.option("--json", "as_json", is_flag=True, help="Print the admin API's answer.")
_ids = click.argument("ids", metavar="ID...", nargs=-1, required=True)


@click.group("holds")
def command() -> None:
    """List and decide held actions."""


@command.command("list")
@click.option(
    "--status",
    default="pending",
    show_default=True,
    help="Or approved, released, running, done, failed, unknown, denied, expired.",
)
@click.option("--limit", type=click.IntRange(1, 1000), default=200, show_default=True)
@_as_json
@with_admin_api
def list_holds(api: AdminApi, status: str, limit: int, as_json: bool) -> None:
    """List holds, the most urgent first."""
    page = api.get(path_of("holds"), status=status, limit=limit)
    if as_json:
        click.echo(json.dumps(page))
    else:
        _print(hold_text.table(page["holds"]) if page["holds"] else [f"No {status} holds."])
    if page["next"]:
        click.echo("There are more; raise --limit to see them.", err=True)


@command.command()
@click.argument("id")
@_as_json
@with_admin_api
def show(api: AdminApi, id: str, as_json: bool) -> None:
    """Show a hold with all that is needed to judge it."""
    hold = api.get(path_of("holds", id))
    _print([json.dumps(hold)] if as_json else hold_text.description(hold))


@command.command()
@_ids
@_note
@with_admin_api
def approve(api: AdminApi, ids: tuple[str, ...], note: str) -> None:
    """Approve held actions."""
    _decide(api, ids, "approve", note=note)


@command.command()
@_ids
@_note
@with_admin_api
def deny(api: AdminApi, ids: tuple[str, ...], note: str) -> None:
    """Deny held actions."""
    _decide(api, ids, "deny", note=note)


@command.command()
@click.argument("id")
@click.argument("outcome", type=click.Choice(["done", "not_done"]))
@_note
@with_admin_api
def resolve(api: AdminApi, id: str, outcome: str, note: str) -> None:
    """Say whether a write with an unknown outcome took place."""
    _decide(api, [id], "resolve", outcome=outcome, note=note)


@command.command()
@click.argument("id")
@with_admin_api
def undo(api: AdminApi, id: str) -> None:
    """Run the tool that compensates a finished write."""
    compensation = api.post(path_of("holds", id, "undo"))
    click.echo(hold_text.outcome(compensation))
    if compensation["status"] != "done":
        raise click.ClickException(f"{id} has not been undone.")


def _decide(api: AdminApi, ids: Iterable[str], decision: str, **body: str) -> None:
    failed = False
    for id in ids:
        try:
            click.echo(hold_text.outcome(api.post(path_of("holds", id, decision), **body)))
        except click.ClickException as error:
            error.show()
            failed = True
    if failed:
        raise SystemExit(1)


def _print(lines: Iterable[str]) -> None:
    click.echo("\n".join(lines))
