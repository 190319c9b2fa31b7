import os
from importlib import import_module
from pathlib import Path

import click

from stanchion.config.problems import ConfigError
from stanchion.demo.screen import heading

NAMES = sorted(file.parent.name for file in Path(__file__).parent.glob("*/stanchion.yaml"))


@click.command()
@click.argument("name", type=click.Choice(NAMES))
@click.option("--real", is_flag=True, help="Use the provider's model. Its key must be set.")
def main(name: str, real: bool) -> None:
    """Play an example's scenes through a real gateway, in a temporary folder."""
    os.environ["no_proxy"] = f"127.0.0.1,{os.environ.get('no_proxy', os.getenv('NO_PROXY', ''))}"
    example = import_module(f"examples.{name}.scenes")
    click.echo(f"{example.__doc__} All people and records are invented.")
    try:
        with example.Stage(real=real) as stage:
            for number, scene in enumerate(example.SCENES, 1):
                heading(f"{number}. {scene.__doc__}")
                scene(stage)
    except ConfigError as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
