"""`stanchion eval --agent`."""

import asyncio
import json
from collections.abc import Callable, Coroutine, Sequence
from functools import partial
from pathlib import Path

import click

from stanchion.cli.remote import printable
from stanchion.cli.scan import InputError
from stanchion.config.load import load_config
from stanchion.evaluation.records import read_records
from stanchion.evaluation.table import render, share
from stanchion.evaluation.triage import Case, Report, Sorted, by_keywords, parse_case

_EXCERPT = 80


def evaluate(
    files: Sequence[Path], config_path: Path, agent: str, min_recall: float | None, as_json: bool
) -> bool:
    """Whether every file reaches the required recall."""
    sort = _sorter(config_path, agent)
    labelled = [list(map(parse_case, read_records(path, ["text", "label"]))) for path in files]
    for path, cases in zip(files, labelled, strict=True):
        if min_recall is not None and all(case.label != "escalate" for case in cases):
            raise InputError(f"{path}: no row is labelled escalate, so there is no recall to check")
    passed = True
    for path, cases in zip(files, labelled, strict=True):
        report = Report(asyncio.run(sort(cases)))
        click.echo(_as_json(path, report) if as_json else _as_text(path, report))
        if min_recall is not None and (fault := _shortfall(report, min_recall)):
            click.echo(f"{path}: {fault}", err=True)
            passed = False
    return passed


def _sorter(path: Path, agent: str) -> Callable[[list[Case]], Coroutine[None, None, list[Sorted]]]:
    config = load_config(path, need_environment=False)
    triaging = {name: other.triage for name, other in config.agents.items() if other.triage}
    if agent not in triaging:
        known = ", ".join(triaging) or "none"
        raise InputError(f"{path}: there is no agent {agent} with `triage`. Those with it: {known}")
    if triaging[agent].classifier is None:
        return partial(by_keywords, triaging[agent])
    from stanchion.evaluation.classifier import classify

    return partial(classify, load_config(path), agent)


def _shortfall(report: Report, min_recall: float) -> str | None:
    if not (report.recall or 0) >= min_recall:
        return f"the recall of {report.recall} is under the required {min_recall * 100:g}%"
    # A classifier that is down escalates everything, which would pass for perfect recall.
    if (report.caught - report.caught_unanswered) / report.sensitive < min_recall:
        return "the required recall is reached only because the classifier gave no answer"
    return None


def _as_text(path: Path, report: Report) -> str:
    lines = [
        f"{path}\n{render('label', report.lanes())}\n",
        _rate("Recall of escalations", report.caught, report.sensitive),
        _rate("False escalation rate", report.needless, report.ordinary),
    ]
    if report.unanswered:
        lines.append(
            f"Rows escalated for want of an answer: {report.unanswered}. The classifier failed, "
            "was late or wrote no JSON, or policy kept the row from it."
        )
    lines += [
        f"Missed: {case.place}, sent to {lane}: {printable(case.text[:_EXCERPT])}"
        for case, lane, _ in report.missed
    ]
    return "\n".join(lines)


def _rate(name: str, part: int, whole: int) -> str:
    return f"{name}: {share(part, whole) if whole else '-'} ({part} of {whole})"


def _as_json(path: Path, report: Report) -> str:
    return json.dumps(
        {
            "file": str(path),
            "recall": report.recall,
            "false_escalation_rate": report.false_escalation_rate,
            "unanswered": report.unanswered,
            "labels": report.lanes(),
            "missed": [{"place": row.case.place, "lane": row.lane} for row in report.missed],
        }
    )
