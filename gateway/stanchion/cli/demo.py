"""stanchion demo"""

import signal
from contextlib import suppress

import click

from stanchion.cli.keys import new_key

_PORT = click.IntRange(0, 65535)


@click.command("demo")
@click.option("--port", type=_PORT, default=8080, show_default=True, help="The port for agents.")
@click.option("--admin-port", type=_PORT, default=8081, show_default=True, help="The console's.")
@click.option("--exit", "leave", is_flag=True, help="Stop after the tour.")
def command(port: int, admin_port: int, leave: bool) -> None:
    """See the gateway at work, with no key or network.

    Runs it in a temporary folder, between a sample agent and a scripted model, and stays up for
    your own requests. If a port is taken, a free one is used.
    """
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    click.echo("Starting the gateway, between a sample agent and a scripted model that misbehaves.")
    click.echo("All people and orders are invented.")
    with suppress(KeyboardInterrupt):
        from stanchion.demo.run import run

        run(port, admin_port, new_key(), new_key(), stay=not leave)
