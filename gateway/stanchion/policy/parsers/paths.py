"""Paths, normalised without touching a disk: the tool's files are not the gateway's."""

import posixpath
import re

from stanchion.policy.parsers.parsed import Parsed, UnreadableError

_LONGEST_PATH = 4096
_EXPANDED = re.compile(r"^\s|^[$%]|\$\{|^[A-Za-z][\w+.-]+:/|^file:|%2[eEfF]|%5[cC]")
_PATCH_FILE = re.compile(r"\*\*\*\s*(?:(?:add|update|delete) file|move to):(.*)", re.IGNORECASE)


def normalised(path: str) -> str:
    if path.startswith("~"):
        # `~/..` is somewhere, but not `.`
        home, _, rest = path.partition("/")
        return f"{home}/{posixpath.normpath(rest.lstrip('/'))}".removesuffix("/.")
    return re.sub("^//", "/", posixpath.normpath(path))


def read_path(path: str, parsed: Parsed) -> None:
    if len(path) > _LONGEST_PATH or _EXPANDED.search(path):
        raise UnreadableError("it is not a plain path")
    parsed.paths.append(normalised(path))
    if "\\" in path:  # Windows reads it another way, and both must be in bounds
        parsed.paths.append(normalised(path.replace("\\", "/")))


def read_patch(patch: str, parsed: Parsed) -> None:
    """The files of an `apply_patch` text, whose readers ignore space around a header."""
    headers = [_PATCH_FILE.fullmatch(line.strip()) for line in patch.split("\n")]
    paths = [header[1].strip() for header in headers if header]
    if not paths or "*** Begin Patch" not in patch:
        raise UnreadableError("it is not a patch that starts with `*** Begin Patch`")
    for path in paths:
        read_path(path, parsed)
