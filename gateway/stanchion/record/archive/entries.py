"""Turns records into what an archive keeps: entries with their tags, and sums by time."""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from stanchion.record import codec
from stanchion.record.counts import Counts, is_loop, new_calls, tool_label
from stanchion.record.record import Record
from stanchion.state.keys import Keys

Flag = Literal["refused", "held", "findings", "injection", "loop", "error"]
Scope = Literal["agent", "tool"]

DAY = 86400
# The widths of the time buckets, and how long each is kept.
RESOLUTIONS = {60: 2 * DAY, 3600: 35 * DAY, DAY: 400 * DAY}
EVERYTHING = "*"
SESSION = "s:"
REFERENCE = "x:"  # to a trace or an action
_MOST_TOOL_TAGS = 16

# An id, a time, tags, the record's JSON, and its sealed detail.
Entry = tuple[str, float, list[str], bytes, bytes | None]


class Sum(NamedTuple):
    scope: Scope
    resolution: int
    bucket: int
    agent: str
    tool: str
    counts: Sequence[int]


class Batch(NamedTuple):
    id: str  # lets an archive skip a batch that is sent twice
    entries: list[Entry]
    sums: list[Sum]
    size: int


def plain(name: str) -> str:
    """A name that callers chose, without what a database cannot hold."""
    if name.isascii() and name.isprintable() and "\\" not in name:
        return name
    return name.encode("unicode_escape").decode()


def tag(facet: str, agent: str | None = None) -> str:
    """`*`, flags and tools are tagged with their agent; sessions and references without."""
    return plain(facet if agent is None else f"{facet} @{agent}")


def tool_facet(tool: str, flag: Flag | None) -> str:
    return f"t{flag or ''}:{tool}"


def flags(record: Record) -> list[Flag]:
    found: list[Flag] = []
    verdicts = {record.verdict, *[call.verdict for call in record.calls]}
    if "deny" in verdicts:
        found.append("refused")
    if "hold" in verdicts:
        found.append("held")
    if record.pii or record.injections or record.output_findings:
        found.append("findings")
    if record.injections:
        found.append("injection")
    if record.calls and any(map(is_loop, record.calls)):
        found.append("loop")
    if record.status >= 500 or (record.outcomes and any(o.status != "ok" for o in record.outcomes)):
        found.append("error")
    return found


def tools(record: Record) -> list[str]:
    names = [call.tool for call in record.calls]
    return list(dict.fromkeys([*names, record.tool] if record.tool else names))


def _tags(record: Record) -> list[str]:
    agent = plain(record.agent)
    tags = [f"{EVERYTHING} @{agent}"]
    if not record.session:
        return tags
    tags.append(plain(SESSION + record.session))
    raised = flags(record)
    facets: list[str] = [*raised]
    if record.calls or record.tool:
        for tool in tools(record)[:_MOST_TOOL_TAGS]:
            facets += [plain(tool_facet(tool, flag)) for flag in (None, *raised)]
        actions = {record.action, *[call.action for call in record.calls]}
        tags += [plain(REFERENCE + action) for action in actions if action]
    if record.trace_id:
        tags.append(plain(REFERENCE + record.trace_id))
    return tags + [f"{facet} @{agent}" for facet in facets]


def make_batch(records: Sequence[Record], bodies: Sequence[bytes], keys: Keys | None) -> Batch:
    """Without `keys`, details are left out."""
    entries: list[Entry] = []
    size = sum(map(len, bodies))
    for record, body in zip(records, bodies, strict=True):
        sealed = None
        if keys and record.detail:
            sealed = keys.seal(codec.encode(record.detail), record.id)
            size += len(sealed)
        entries.append((record.id, record.time, _tags(record), body, sealed))
    return Batch(os.urandom(12).hex(), entries, _sums(records), size)


def _sums(records: Sequence[Record]) -> list[Sum]:
    agents: dict[tuple[float, str, str], Counts] = defaultdict(Counts)
    by_tool: dict[tuple[float, str, str], Counts] = defaultdict(Counts)
    for record in records:
        minute = record.time // 60 * 60
        agents[minute, record.agent, ""].add(record)
        if record.calls:
            for call in new_calls(record):
                by_tool[minute, record.agent, tool_label(call)].add_call(call, record)
        for outcome in record.outcomes:
            by_tool[minute, record.agent, tool_label(outcome)].add_outcome(outcome)
    scopes: dict[Scope, dict[tuple[float, str, str], Counts]] = {"agent": agents, "tool": by_tool}
    return [
        Sum(scope, width, int(minute // width * width), plain(agent), plain(tool), counts.row())
        for scope, counted in scopes.items()
        for (minute, agent, tool), counts in counted.items()
        for width in RESOLUTIONS
    ]
