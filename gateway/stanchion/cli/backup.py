"""`stanchion backup`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from stanchion.cli.stored_state import with_config

if TYPE_CHECKING:
    from stanchion.config.root import Config


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--with-secret", is_flag=True, help="Include master.key, which opens the backup.")
@with_config
async def command(config: "Config", file: Path, with_secret: bool) -> None:
    """Save the state directory to FILE (.tar.gz). The gateway may be running."""
    from stanchion.record.backup import back_up
    from stanchion.state.keyring import KEYRING_FILE, SECRET_FILE, SECRET_VARIABLE

    secret = config.state / SECRET_FILE
    if not (config.state / KEYRING_FILE).exists():
        raise click.ClickException(f"{config.state} has no keys, so no gateway has run there yet.")
    if file.exists():
        raise click.ClickException(f"{file} exists. Choose a new name.")
    try:
        await back_up(config, file, with_secret=with_secret)
    except OSError as error:
        raise click.ClickException(f"{file} was not written: {error}") from error
    click.echo(f"Saved {config.state} to {file}.")
    if not (with_secret and secret.exists()):
        source = secret if secret.exists() else SECRET_VARIABLE
        click.echo(f"It cannot be restored without the master secret: keep a copy of {source}.")
    if config.redis is not None:
        click.echo("Budgets, holds and the history are in Redis, which needs a backup of its own.")
