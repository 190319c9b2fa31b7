"""`stanchion keys`."""

import secrets

import click


def new_key() -> str:
    return f"stn_{secrets.token_hex(24)}"


@click.group("keys")
def command() -> None:
    """Make keys for agents and tokens for approvers."""


@command.command()
def new() -> None:
    """Print a new key and its hash.

    Give the key to the agent or approver, and put the hash into the configuration as
    `key_sha256` or `token_sha256`.
    """
    from stanchion.config.lookup import key_hash

    key = new_key()
    click.echo(f'key: {key}\nkey_sha256: "{key_hash(key)}"')
