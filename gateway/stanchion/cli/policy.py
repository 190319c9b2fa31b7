"""`stanchion policy`."""

import time
from pathlib import Path

import click

from stanchion.cli import config_option


def _start_time(context: click.Context, parameter: click.Parameter, span: str) -> float:
    from pydantic import TypeAdapter, ValidationError

    from stanchion.config.values import Seconds

    try:
        return time.time() - float(TypeAdapter(Seconds).validate_python(span))
    except ValidationError:
        raise click.BadParameter("write a length of time, as in 90m, 12h or 7d") from None


_since = click.option(
    "--since",
    default="7d",
    show_default=True,
    callback=_start_time,
    metavar="AGE",
    help="How far back to read.",
)
_agent = click.option("--agent", metavar="NAME", help="Read only this agent's traffic.")


@click.group("policy")
def command() -> None:
    """Test, explain, replay and draft policy."""


@command.command()
@config_option
@click.option("-v", "--verbose", is_flag=True, help="Name every test, and trace the failures.")
@click.option("-r", "--run", metavar="REGEX", help="Run only the tests that match.")
def test(config_path: Path, verbose: bool, run: str | None) -> None:
    """Run your Rego tests, with the shipped rules and the configuration's data.

    Exits with 1 when a test fails or there is none, and with 2 when the policy is invalid.
    """
    from stanchion.config.load import load_config
    from stanchion.policy.binary import find_opa, run_opa
    from stanchion.policy.bundle import Bundle
    from stanchion.policy.verify import verify

    config = load_config(config_path, need_environment=False)
    opa = find_opa(config.policy)
    for warning in verify(opa, Bundle.read(config), config).warnings:
        click.echo(warning, err=True)
    bundle = Bundle.read(config, tests=True)
    options = [f"--verbose={verbose}", f"--run={run or ''}", "--fail-on-empty"]
    with bundle.staged() as folder:
        done = run_opa(opa, "test", *options, "bundle", folder=folder)
    click.echo(bundle.with_real_paths((done.stdout + done.stderr).decode()), nl=False)
    if done.returncode:
        raise click.exceptions.Exit(1)


@command.command()
@click.argument("request_id")
@config_option
def explain(request_id: str, config_path: Path) -> None:
    """Show why a request was decided as it was: rule, file, line and facts.

    REQUEST_ID is in the reply's x-stanchion-request header and in the audit log. The facts
    include the real values of a call's arguments.
    """
    import asyncio

    from stanchion.cli.policy_explain import explain_request

    asyncio.run(explain_request(config_path, request_id))


@command.command()
@config_option
@click.option(
    "--candidate",
    type=click.Path(exists=True, path_type=Path),
    metavar="PATH",
    help="A configuration file, or a folder of Rego. Default: the files as they are now.",
)
@_since
@_agent
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each change.")
@click.option("--fail-on-change", is_flag=True, help="Exit with 1 when a verdict would change.")
def replay(
    config_path: Path,
    candidate: Path | None,
    since: float,
    agent: str | None,
    as_json: bool,
    fail_on_change: bool,
) -> None:
    """Run a candidate policy over recorded traffic, and list each changed verdict."""
    import asyncio

    from stanchion.cli.policy_replay import replay_traffic

    changes = asyncio.run(replay_traffic(config_path, candidate, since, agent, as_json=as_json))
    if changes and fail_on_change:
        raise click.exceptions.Exit(1)


@command.command()
@config_option
@_since
@_agent
def suggest(config_path: Path, since: float, agent: str | None) -> None:
    """Draft least-privilege allowlists from recorded traffic, such as that of `observe` mode."""
    import asyncio

    from stanchion.cli.policy_history import recorded_traffic
    from stanchion.config.load import load_config
    from stanchion.policy.suggest import Draft

    config = load_config(config_path, need_environment=False)
    draft = Draft(config)

    async def read() -> None:
        async for _, facts, decision in recorded_traffic(config, since, agent):
            draft.add(facts, decision)

    asyncio.run(read())
    click.echo("\n".join(draft.lines()))
