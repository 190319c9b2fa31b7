"""`stanchion restore`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stanchion.cli.stored_state import with_config

if TYPE_CHECKING:
    from stanchion.config.root import Config


@click.command("restore")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@with_config
async def command(config: "Config", file: Path) -> None:
    """Fill an empty state directory from a backup.

    It needs the master secret: STANCHION_SECRET, or master.key in the backup or the directory.
    """
    from stanchion.record.backup import restoring

    with restoring(config, file) as staged:
        closed = await _reopen(staged, file)
    click.echo(f"Restored {config.state} from {file}.")
    if closed:
        click.echo(f"Open holds are now denied, as they may have run since the backup: {closed}.")


async def _reopen(config: "Config", file: Path) -> int:
    """Prove that the state opens, record the restore, and deny the holds that were open."""
    from stanchion.actions.book import Actions
    from stanchion.core.ids import new_id
    from stanchion.record.record import Record
    from stanchion.record.recorder import open_recorder
    from stanchion.state.open import existing_state

    async with existing_state(config) as (store, keys):
        recorder = await open_recorder(config, store, keys)
        try:
            actions, closed = Actions(store, keys, recorder, config.retention.actions), 0
            # Holds in Redis are not part of the backup, and stay as they are.
            for status in ("pending", "approved") if config.redis is None else ():
                for action in await actions.listed(status, limit=await actions.count(status)):
                    await actions.revoke(action.id, "The gateway was restored from a backup.")
                    closed += 1
            await recorder.write_durably(
                Record(
                    id=new_id("adm"),
                    time=time.time(),
                    kind="admin",
                    event="restore",
                    note=file.name,
                )
            )
        finally:
            await recorder.close()
    return closed
