"""stanchion eval"""

import json
from pathlib import Path

import click

from stanchion.cli.scan import InputError, channel_option
from stanchion.detect.findings import Channel
from stanchion.evaluation.table import render

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("eval")
@click.argument("files", metavar="FILE...", type=_FILE, nargs=-1, required=True)
@click.option("-c", "--config", type=_FILE, help="Use the settings of this stanchion.yaml.")
@click.option("--agent", metavar="NAME", help="Measure this agent's triage, not the detectors.")
@click.option(
    "--min-recall",
    type=click.FloatRange(0, 1),
    help="With --agent: exit with 1 if a smaller share of the escalations is found.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each file.")
@channel_option
def command(
    files: tuple[Path, ...],
    config: Path | None,
    agent: str | None,
    min_recall: float | None,
    as_json: bool,
    channel: Channel,
) -> None:
    """Measure the detectors, or triage, on labelled files.

    FILE is JSON Lines or CSV. Rows with `text` and `spans` measure the PII detector, and rows with
    `text` and `label` the injection detector. With --agent, `label` is the lane that a row
    should take: quick, deep or escalate.
    """
    if agent is None and min_recall is not None:
        raise click.UsageError("--min-recall is for triage. Name the agent with --agent.")
    try:
        if agent is None:
            _measure_detectors(files, config, as_json, channel)
            return
        from stanchion.cli.eval_triage import evaluate

        if not evaluate(files, config or Path("stanchion.yaml"), agent, min_recall, as_json):
            raise SystemExit(1)
    except ValueError as error:
        raise InputError(str(error)) from None


def _measure_detectors(
    files: tuple[Path, ...], config: Path | None, as_json: bool, channel: Channel
) -> None:
    from stanchion.config.load import load_config
    from stanchion.config.root import Detectors
    from stanchion.evaluation.examiner import Examiner

    settings = load_config(config, need_environment=False).detectors if config else Detectors()
    examiner = Examiner(settings)
    for path in files:
        detector, figures = examiner.measure(path, channel)
        if as_json:
            click.echo(json.dumps({"file": str(path), "detector": detector, **figures}))
        else:
            click.echo(f"{path}\n{render(detector, figures)}\n")
