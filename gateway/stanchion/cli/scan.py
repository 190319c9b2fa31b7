"""stanchion scan"""

import json
from typing import BinaryIO

import click

from stanchion.detect.findings import Channel, Finding, InjectionReport, Passage
from stanchion.evaluation.records import CHANNELS, RecordError, decode, json_lines

_EXCERPT = 100

channel_option = click.option(
    "--channel",
    type=click.Choice(CHANNELS),
    default="user",
    show_default=True,
    help="Where a text came from, unless its row says so.",
)


class InputError(click.ClickException):
    exit_code = 2


@click.command("scan")
@click.argument("file", type=click.File("rb"), default="-")
@click.option("--jsonl", is_flag=True, help='Read rows {"text", "channel"}; write a row for each.')
@channel_option
def command(file: BinaryIO, jsonl: bool, channel: Channel) -> None:
    """Find personal data, secrets and planted instructions.

    Runs the gateway's detectors, with its defaults, on FILE or standard input.
    """
    from stanchion.detect.injection import InjectionDetector
    from stanchion.detect.injection.settings import InjectionSettings
    from stanchion.detect.pii import PiiDetector
    from stanchion.detect.pii.settings import PiiSettings

    pii, injection = PiiDetector(PiiSettings()), InjectionDetector(InjectionSettings())
    name = getattr(file, "name", "<stdin>")
    try:
        if jsonl:
            for record in json_lines(file, name):
                text = record.text()
                report = injection.check(text, record.channel(channel))
                click.echo(json.dumps(_row(pii.find(text), report)))
        else:
            text = decode(file.read(), name)
            _describe(text, pii.find(text), _flagged(injection.check(text, channel)), channel)
    except RecordError as error:
        raise InputError(str(error)) from None


def _flagged(report: InjectionReport) -> list[Passage]:
    from stanchion.detect.injection.settings import SUSPECT

    return [passage for passage in report.passages if passage.score >= SUSPECT]


def _row(findings: list[Finding], report: InjectionReport) -> dict[str, object]:
    spans = [
        {"start": start, "end": end, "score": _rounded(score)}
        for start, end, score in _flagged(report)
    ]
    return {
        "pii": [{"type": kind, "start": start, "end": end} for start, end, kind in findings],
        "injection": {"flagged": bool(spans), "score": _rounded(report.score), "spans": spans},
    }


def _rounded(score: float) -> float:
    """Downwards, so that a score never seems to reach a threshold that it missed."""
    return int(score * 10_000) / 10_000


def _describe(text: str, findings: list[Finding], passages: list[Passage], channel: str) -> None:
    labelled = findings + [Finding(p.start, p.end, f"INJECTION {p.score:.2f}") for p in passages]
    line, counted = 1, 0
    for start, end, label in sorted(labelled):
        line += text.count("\n", counted, start)
        counted = start
        excerpt = text[start : min(end, start + _EXCERPT)] + "…" * (end - start > _EXCERPT)
        click.echo(f"line {line}: {label} {excerpt!r}")
    click.echo(
        f"Personal data and secrets: {len(findings)}. "
        f"Suspect passages, read as {channel}: {len(passages)}."
    )
