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
@click.option(
    "-c", "--config", type=_FILE, help="Use the detector settings of this stanchion.yaml."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each file.")
@channel_option
def command(files: tuple[Path, ...], config: Path | None, as_json: bool, channel: Channel) -> None:
    """Measure the detectors on labelled files.

    FILE is JSON Lines or CSV. Rows with `text` and `spans` measure the PII detector, and rows with
    `text` and `label` the injection detector.
    """
    from stanchion.config.load import load_config
    from stanchion.config.root import Detectors
    from stanchion.evaluation.examiner import Examiner

    settings = load_config(config, need_environment=False).detectors if config else Detectors()
    examiner = Examiner(settings)
    try:
        for path in files:
            detector, figures = examiner.measure(path, channel)
            if as_json:
                click.echo(json.dumps({"file": str(path), "detector": detector, **figures}))
            else:
                click.echo(f"{path}\n{render(detector, figures)}\n")
    except ValueError as error:
        raise InputError(str(error)) from None
