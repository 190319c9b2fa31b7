"""Headings and labelled lines for a terminal."""

import shutil
import textwrap

import click

from stanchion.pipeline.vault import PLACEHOLDER

_MARGIN = 18
_WIDEST = 120


def heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def show(label: str, text: object) -> None:
    width = min(shutil.get_terminal_size((_WIDEST, 24)).columns, _WIDEST) - _MARGIN
    flowing = " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())
    lines = textwrap.wrap(flowing, max(width, 40), break_long_words=False, break_on_hyphens=False)
    body = PLACEHOLDER.sub(
        lambda found: click.style(found[0], fg="yellow"), f"\n{'':{_MARGIN}}".join(lines)
    )
    click.echo(click.style(f"  {label:{_MARGIN - 3}} ", fg="cyan") + body)
