"""Lays figures out for a terminal."""

from collections.abc import Mapping

Figures = dict[str, float | None]


class Share(float):
    """A number from 0 to 1, which is shown as a percentage."""

    def __str__(self) -> str:
        return f"{self:.1%}"


def share(part: int, whole: int) -> Share | None:
    return Share(part / whole) if whole else None


def render(corner: str, rows: Mapping[str, Figures]) -> str:
    columns = next(iter(rows.values()))
    table = [[corner, *(column.replace("_", " ") for column in columns)]]
    for name, figures in rows.items():
        shown = name if name.isprintable() else ascii(name)
        table.append([shown, *("-" if value is None else str(value) for value in figures.values())])
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    lines = ([name.ljust(first), *map(str.rjust, cells, widths)] for name, *cells in table)
    return "\n".join(map("  ".join, lines))
