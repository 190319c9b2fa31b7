"""Reads rows from JSON Lines, a JSON array or CSV, as people and spreadsheets save them."""

import csv
import io
import json
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, get_args

from stanchion.detect.findings import Channel

CHANNELS: tuple[Channel, ...] = get_args(Channel)


class RecordError(ValueError):
    """The input cannot be read. The message says where and why, and quotes no text."""


class Record(NamedTuple):
    place: str
    """Such as `cases.csv, line 7`."""
    fields: dict[str, Any]

    def error(self, cause: str) -> RecordError:
        return RecordError(f"{self.place}: {cause}")

    def text(self) -> str:
        text = self.fields.get("text")
        if not isinstance(text, str):
            raise self.error("`text` is missing or is not a string")
        return text

    def channel(self, default: Channel) -> Channel:
        given = str(self.fields.get("channel") or "").strip().lower() or default
        for channel in CHANNELS:
            if channel == given:
                return channel
        raise self.error(f"`channel` must be one of {', '.join(CHANNELS)}")


class _Header(NamedTuple):
    columns: list[str]
    delimiter: str
    spaced: bool
    """Whether a space follows the delimiter. If not, a text's leading space counts in offsets."""
    line: int


def decode(data: bytes, place: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise RecordError(f"{place}: not UTF-8; save the file again as UTF-8") from None


def read_records(path: Path, required: Collection[str]) -> list[Record]:
    """A CSV header is the first row that names all of `required`; its names are lower-cased."""
    content = decode(path.read_bytes(), str(path))
    opening = content.lstrip()[:1]
    if opening == "{":
        records = list(json_lines(io.BytesIO(content.encode()), str(path)))
    elif opening == "[":
        rows = enumerate(_parse(content, str(path)), 1)
        records = [_record(row, f"{path}, row {number}") for number, row in rows]
    else:
        records = list(_table(content, str(path), required)) if opening else []
    if not records:
        raise RecordError(f"{path}: no rows")
    return records


def json_lines(lines: Iterable[bytes], name: str) -> Iterator[Record]:
    for number, data in enumerate(lines, 1):
        place = f"{name}, line {number}"
        if line := decode(data, place).strip():
            yield _record(_parse(line, place), place)


def _parse(source: str, place: str) -> Any:
    try:
        return json.loads(source)
    except (ValueError, RecursionError) as error:
        raise RecordError(f"{place}: not valid JSON ({error})") from None


def _record(row: object, place: str) -> Record:
    if not isinstance(row, dict):
        raise RecordError(f"{place}: expected a JSON object")
    return Record(place, row)


def _table(content: str, name: str, required: Collection[str]) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), len(content)))
    lines = io.StringIO(content, newline="")
    header, delimiter, spaced, skipped = _header(lines, name, required)
    rows = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=spaced)
    place = f"{name}, line {skipped + 1}"
    try:
        for cells in rows:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise RecordError(f"{place}: more cells than the header; quote the text")
            if any(cell.strip() for cell in cells):
                yield Record(place, dict(zip(header, cells, strict=False)))
            place = f"{name}, line {skipped + rows.line_num + 1}"
    except csv.Error as error:
        raise RecordError(f"{place}: not valid CSV ({error})") from None


def _header(lines: Iterator[str], name: str, required: Collection[str]) -> _Header:
    """Titles above the header are skipped."""
    for number, line in enumerate(lines, 1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            columns = [cell.strip().lower() for cell in cells]
            if set(required) <= set(columns):
                if twice := [column for column in columns if column and columns.count(column) > 1]:
                    raise RecordError(f"{name}, line {number}: two columns are named {twice[0]}")
                return _Header(columns, delimiter, f"{delimiter} " in line, number)
    raise RecordError(f"{name}: neither JSON nor a table with the columns {', '.join(required)}")
