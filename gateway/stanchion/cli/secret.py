"""`stanchion secret`."""

import os
from typing import TYPE_CHECKING

import click

from stanchion.cli.stored_state import with_config

if TYPE_CHECKING:
    from stanchion.config.root import Config

_NEW_VARIABLE = "STANCHION_NEW_SECRET"


@click.group("secret")
def command() -> None:
    """Change the master secret. No placeholder or stored data changes.

    For master.key, run `rotate`. For STANCHION_SECRET, run `add`, restart each replica with the
    new secret, then run `retire`.
    """


@command.command()
@with_config
async def rotate(config: "Config") -> None:
    """Replace master.key. The gateway may be running."""
    from stanchion.state import keyring
    from stanchion.state.files import publish
    from stanchion.state.open import existing_state

    if os.environ.get(keyring.SECRET_VARIABLE):
        raise click.ClickException(
            f"The secret comes from {keyring.SECRET_VARIABLE}. Use `secret add`, then `retire`."
        )
    new, path = os.urandom(32).hex(), config.state / keyring.SECRET_FILE
    # In this order, the file opens the keys wherever the command is interrupted.
    async with existing_state(config) as (store, _):
        await keyring.add_secret(config, store, new)
        publish(path, new.encode() + b"\n", replace=True)
        await keyring.retire_other_secrets(config, store)
    click.echo(f"{path} has a new secret. Earlier backups still need the old one.")


@command.command()
@with_config
async def add(config: "Config") -> None:
    """Let STANCHION_NEW_SECRET open the keys, beside the present secret."""
    from stanchion.state import keyring
    from stanchion.state.open import existing_state

    new = keyring.checked_secret(os.environ.get(_NEW_VARIABLE, ""), _NEW_VARIABLE)
    async with existing_state(config) as (store, _):
        await keyring.add_secret(config, store, new)
    click.echo(
        f"Both secrets now work. Restart each replica with the new one as "
        f"{keyring.SECRET_VARIABLE}, then run `stanchion secret retire` with it."
    )


@command.command()
@with_config
async def retire(config: "Config") -> None:
    """Make the present secret the only one that opens the keys."""
    from stanchion.state import keyring
    from stanchion.state.open import existing_state

    async with existing_state(config) as (store, _):
        await keyring.retire_other_secrets(config, store)
    click.echo("Only this secret works now. Earlier backups still need the old one.")
