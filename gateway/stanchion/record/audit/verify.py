"""Checks the audit files against their MACs and against the anchors in the store."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from stanchion.config.root import Config
from stanchion.record.audit.anchors import Anchor, Anchors, replica_id
from stanchion.record.audit.chain import FORMAT, Signer, parse
from stanchion.record.audit.files import AUDIT, COPIES, Segment, segments
from stanchion.state.keys import Keys
from stanchion.state.store import Store


@dataclass
class Report:
    records: int = 0
    chains: int = 0
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class _BrokenError(Exception):
    pass


async def verify(config: Config, store: Store, keys: Keys) -> Report:
    # A running gateway anchors a chain before it writes, and moves the anchor after. So the ends
    # are read before the files, and a chain that began since is looked up again.
    anchors = await Anchors(store, keys).all()
    own, copies = segments(config.state / AUDIT), segments(config.state / COPIES)
    later = await Anchors(store, keys).all()
    anchors |= {chain: later[chain] for chain in (own.keys() & later.keys()) - anchors.keys()}
    shared, replica = config.redis is not None, replica_id(config.state)

    report = Report()
    for chain in sorted(own.keys() | copies.keys() | anchors.keys()):
        anchor = anchors.get(chain)
        foreign = shared and chain not in own and not (anchor and anchor.replica == replica)
        files = (copies if foreign else own).get(chain, [])
        place = files[-1].path if files else config.state / AUDIT / f"{chain}-*.jsonl"
        if chain not in anchors:
            # Redis may lose its data without anybody's doing.
            unanchored = f"{place}: the store does not know this chain, so its end may be missing"
            (report.notes if shared else report.problems).append(unanchored)
        elif anchor is None:
            report.problems.append(f"{place}: this chain's anchor in the store was changed")
        walk = _Walk(chain, keys, anchor, report)
        if foreign:
            walk.copy(files)
        else:
            walk.original(files, place)
        report.chains += bool(files)
    return report


class _Walk:
    """Goes through one chain, and reports the first fault in each of its files."""

    def __init__(self, chain: str, keys: Keys, anchor: Anchor | None, report: Report) -> None:
        self._chain = chain
        self._keys = keys
        self._anchor = anchor
        self._report = report
        self._next = 0
        self._mac: bytes | None = None

    def original(self, files: Sequence[Segment], place: Path) -> None:
        anchor, whole = self._anchor, True
        self._next = anchor.first if anchor else files[0].first if files else 1
        for segment in files:
            if whole and segment.first > self._next:
                self._missing(f"{segment.path}:1", segment.first - 1, "before this line")
            whole = self._check(segment)
        if whole and anchor and self._next <= anchor.last:
            where = "from the end of this file" if files else "as their files are gone"
            self._missing(str(place), anchor.last, where)

    def copy(self, files: Sequence[Segment]) -> None:
        """A copy has gaps where this replica was away for long, so gaps are only noted."""
        anchor, reached, present = self._anchor, 0, 0
        for segment in files:
            self._check(segment)
            if anchor:
                start = max(segment.first, anchor.first, reached)
                present += max(0, min(self._next, anchor.last + 1) - start)
                reached = max(reached, self._next)
        if anchor and present < (total := anchor.last + 1 - anchor.first):
            self._report.notes.append(
                f"chain {self._chain} is another replica's, "
                f"and this one has a copy of {present} of its {total} records"
            )

    def _missing(self, place: str, last: int, where: str) -> None:
        span = f"record {last} is" if last == self._next else f"records {self._next} to {last} are"
        self._report.problems.append(f"{place}: {span} missing {where}")

    def _check(self, segment: Segment) -> bool:
        if segment.first != self._next:
            self._next, self._mac = segment.first, None
        signer, number = None, 0
        try:
            with segment.path.open("rb") as file:
                for number, line in enumerate(file, 1):
                    if line.endswith(b"\n"):
                        signer = self._check_line(line, signer)
                    else:
                        self._report.notes.append(
                            f"{segment.path}:{number}: an unfinished line is ignored"
                        )
        except _BrokenError as fault:
            self._report.problems.append(f"{segment.path}:{number}: {fault}")
            self._mac = None
            return False
        return True

    def _check_line(self, text: bytes, signer: Signer | None) -> Signer:
        line = parse(text)
        if line is None:
            raise _BrokenError("this line is not an audit record as the gateway writes them")
        if line.format > FORMAT:
            raise _BrokenError(f"has format {line.format}, and this release reads up to {FORMAT}")
        if line.seq != self._next:
            raise _BrokenError(
                f"record {line.seq} stands where {self._next} should: "
                "records were removed, added or reordered"
            )
        if line.key is not None and (key := self._keys.audit_key(line.key)):
            signer = Signer(key, self._chain)
        previous = self._mac or line.prev
        if not (signer and previous and signer.mac(previous, line.signed) == line.mac):
            raise _BrokenError(f"record {line.seq} was changed, or was written with other keys")
        if self._anchor and line.seq == self._anchor.last and line.mac.decode() != self._anchor.mac:
            raise _BrokenError(f"record {line.seq} is not the one that the store remembers")
        self._next, self._mac = line.seq + 1, line.mac
        self._report.records += 1
        return signer
