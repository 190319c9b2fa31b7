"""Turns overlapping findings into a sorted list without overlaps, losing no covered text."""

import re

from stanchion.detect.findings import Finding

_CORE = re.compile(r"\w(?:.*\w)?", re.DOTALL)


def flatten(findings: list[Finding]) -> list[Finding]:
    """Joins findings that overlap. The earliest, longest and first gives the type."""
    if len(findings) < 2:
        return findings
    flat: list[Finding] = []
    for finding in sorted(findings, key=lambda f: (f.start, -f.end)):
        if not flat or finding.start >= flat[-1].end:
            flat.append(finding)
        elif finding.end > flat[-1].end:
            flat[-1] = flat[-1]._replace(end=finding.end)
    return flat


def without(findings: list[Finding], holes: list[Finding], text: str) -> list[Finding]:
    """What is left of `findings` outside `holes`. Both lists must be flat."""
    left: list[Finding] = []
    first = 0
    for finding in findings:
        while first < len(holes) and holes[first].end <= finding.start:
            first += 1
        edges, at = [finding.start], first
        while at < len(holes) and holes[at].start < finding.end:
            edges += holes[at][:2]
            at += 1
        if at == first:
            left.append(finding)
            continue
        for start, end in zip(edges[::2], [*edges[1::2], finding.end], strict=True):
            if start < end and (core := _CORE.search(text, start, end)):
                left.append(Finding(*core.span(), finding.type))
    return left


def overlay(strong: list[Finding], weak: list[Finding], text: str) -> list[Finding]:
    """Both flat lists in one, with `weak` giving way wherever they overlap."""
    if not strong or not weak:
        return strong or weak
    return sorted(strong + without(weak, strong, text))
