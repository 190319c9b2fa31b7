"""Loaded into a gateway under test, so that a fault can strike at an exact step.

A call with the argument `stop: "after approved"` halts there. It makes the file
`$STOPS/<its order>`, and goes on when the test has deleted that.
"""

import asyncio
import os
from pathlib import Path

from stanchion.actions.shelf import Shelf

_save = Shelf.save


async def _halt(action, moment):
    if action.arguments.get("stop") == f"{moment} {action.status}":
        sign = Path(os.environ["STOPS"], action.arguments["order"])
        sign.touch()
        while sign.exists():
            await asyncio.sleep(0.05)


async def _save_and_halt(shelf, action, *args, **options):
    await _halt(action, "before")
    saved = await _save(shelf, action, *args, **options)
    await _halt(action, "after")
    return saved


Shelf.save = _save_and_halt
