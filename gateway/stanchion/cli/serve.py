from pathlib import Path

import click

from stanchion.cli import config_option


@click.command()
@config_option
@click.option(
    "--workers",
    type=click.IntRange(1, 256),
    default=1,
    show_default=True,
    help="Processes that share the ports. Use one for each core.",
)
def command(config_path: Path, workers: int) -> None:
    """Run the gateway. It reloads its configuration and policy when they change."""
    from stanchion.server.launch import launch

    launch(config_path.absolute(), workers)
