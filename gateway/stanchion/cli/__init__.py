"""The `stanchion` command. Every module here that exposes a `command` is a subcommand."""

import pkgutil
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from stanchion import __version__
from stanchion.config.problems import ConfigError

config_option = click.option(
    "-c",
    "--config",
    "config_path",
    type=click.Path(dir_okay=False, path_type=Path),
    default="stanchion.yaml",
    show_default=True,
    metavar="FILE",
    help="The configuration.",
)


class _Commands(click.Group):
    """Imports a command's module only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name in _modules() if self.get_command(ctx, name)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _modules():
            return None
        return getattr(import_module(f"{__name__}.{cmd_name}"), "command", None)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ConfigError as error:
            click.echo(error, err=True)
            ctx.exit(2)


def _modules() -> list[str]:
    """Those with an underscore in their name only help a command, and may be slow to import."""
    return sorted(m.name for m in pkgutil.iter_modules(__path__) if "_" not in m.name)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="stanchion")
def main() -> None:
    """Stanchion, a guardrail gateway for AI agents."""
