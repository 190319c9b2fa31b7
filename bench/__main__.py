"""`make bench`. Needs Linux and two cores, and a machine that is doing nothing else."""

import os
import tempfile
from pathlib import Path

import click

from bench.rig import DRIVER
from bench.speed import beside, doors, growth
from bench.speed.upstream import nginx

PARTS = {
    "peers": beside.peers_part,
    "streams": beside.streams_part,
    "doors": doors.doors_part,
    "stores": doors.stores_part,
    "large": growth.large_part,
    "growth": growth.growth_part,
    "commands": growth.commands_part,
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--seconds", type=click.IntRange(1, 60), default=5, help="Of each measurement.")
def main(parts, seconds):
    """Measure these parts, or all of them."""
    os.sched_setaffinity(0, {DRIVER})
    with tempfile.TemporaryDirectory() as name, nginx(Path(name)) as upstream:
        for part in parts or PARTS:
            PARTS[part](Path(name), upstream, seconds)


main()
