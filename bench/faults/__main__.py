"""`python -m bench.faults [PART]`. Needs Linux and redis-server. Exits 1 if a claim is broken."""

import resource
import tempfile
from pathlib import Path

import click
import uvloop

from bench.faults import cap, kills, soak, streams

PARTS = {"cap": cap.run, "kills": kills.run, "streams": streams.run, "soak": soak.run}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--scale", type=click.FloatRange(0.01, 2), default=1, help="Of each part's size.")
def main(parts, scale):
    """Run these parts, or all of them."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    for part in parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            uvloop.run(PARTS[part](Path(folder), scale))


main()
