"""A YAML file as plain data that remembers its lines, with `${NAME}` read from the environment."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from stanchion.config.problems import ConfigError, Place, Problem, Remark, read_text

_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
_TYPED = {f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float")}
_UNUSABLE = re.compile(r"[\0\ud800-\udfff]")
_MERGE = "tag:yaml.org,2002:merge"
_MAX_VALUES = 200_000
_MAX_DEPTH = 64


class Document:
    def __init__(self, path: Path, stand_ins: Mapping[Place, str] | None = None) -> None:
        self.path = path
        self._stand_ins = stand_ins or {}
        self.problems: list[Problem] = []
        self.unset: dict[Place, str] = {}
        """The variables that the environment lacks, by where they are used."""
        self._lines: dict[Place, int] = {}
        self._yaml = YAML(typ="safe", pure=True)
        try:
            root = self._yaml.compose(read_text(path))
            self.data = None if root is None else self._value(root, ())
        except (YAMLError, RecursionError, AssertionError, OverflowError) as error:
            raise ConfigError(self._syntax_problem(error)) from None

    def __contains__(self, place: Place) -> bool:
        return place in self._lines

    def locate(self, remark: Remark) -> Problem:
        """The remark at the line of its setting, or of the nearest section that was written."""
        written = remark.place
        while written and written not in self._lines:
            written = written[:-1]
        name = ".".join(str(key) for key in remark.place if isinstance(key, str))
        message = f"{name}: {remark.message}" if name else remark.message
        return Problem(self.path, self._lines.get(written, 1), message, remark.warning)

    def unset_remarks(self) -> Iterator[Remark]:
        for place, name in self.unset.items():
            yield Remark(place, f"the environment variable {name} is unset or empty. Export it.")

    def _value(self, node: Node, place: Place) -> Any:
        if len(place) > _MAX_DEPTH or len(self._lines) > _MAX_VALUES:
            message = "is too large or too deep. Look for an anchor that refers to itself."
            raise ConfigError(Problem(self.path, node.start_mark.line + 1, message))
        if isinstance(node, MappingNode):
            return self._mapping(node, place)
        if isinstance(node, SequenceNode):
            return [self._entry(item, item, (*place, i)) for i, item in enumerate(node.value)]
        if _UNUSABLE.search(_joined(node.value)):
            message = "an escape here stands for no usable character. Use single quotes."
            raise ConfigError(Problem(self.path, node.start_mark.line + 1, message))
        if node.tag in _TYPED:
            try:
                return self._yaml.constructor.construct_object(node)
            except (ValueError, KeyError):
                return node.value
        return _VARIABLE.sub(lambda match: self._variable(match, place), _joined(node.value))

    def _entry(self, start: Node, node: Node, place: Place) -> Any:
        self._lines[place] = start.start_mark.line + 1
        return self._value(node, place)

    def _mapping(self, node: MappingNode, place: Place) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            if key.tag == _MERGE:
                sources = value.value if isinstance(value, SequenceNode) else [value]
                for source in reversed(sources):
                    if isinstance(source, MappingNode):
                        mapping |= self._mapping(source, place)
                    else:
                        self._report(key, "`<<` merges a mapping, as in `<<: *defaults`.")
        first_lines: dict[str, int] = {}
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                self._report(key, "a key must be plain text. Put quotes around it.")
            elif key.style is None and re.search(
                ":" if value.value == "" else r":\s|：", key.value
            ):
                # What follows the colon may be a secret.
                self._report(
                    key, "put a plain colon and a plain space between a key and its value."
                )
            elif key.value in first_lines:
                first = first_lines[key.value]
                self._report(key, f"`{key.value}` is already set on line {first}. Merge the two.")
            elif key.tag != _MERGE:
                first_lines[key.value] = key.start_mark.line + 1
                mapping[key.value] = self._entry(key, value, (*place, key.value))
        return mapping

    def _variable(self, match: re.Match[str], place: Place) -> str:
        escaped, name, default = match.groups()
        if escaped:
            return match[0][1:]
        value = os.environ.get(name, "").strip() or default
        if value is None:
            self.unset[place] = name
        return self._stand_ins.get(place, "") if value is None else value

    def _report(self, node: Node, message: str) -> None:
        self.problems.append(Problem(self.path, node.start_mark.line + 1, message))

    def _syntax_problem(self, error: Exception) -> Problem:
        if not isinstance(error, MarkedYAMLError) or error.problem_mark is None:
            return Problem(self.path, None, "is not YAML. Save it as plain UTF-8 text.")
        # The library's own text quotes the line, which may hold a secret.
        mark = error.problem_mark
        cause = re.sub(r"(alias|handle) .*", r"\1", error.problem or "")
        lines = read_text(self.path).split("\n")
        line = "".join(lines[mark.line : mark.line + 1])
        start = (error.context_mark or mark).line
        text = "\n".join(lines[max(0, min(start, mark.line - 1)) : mark.line + 1])
        if re.search(r"[^\S \t\n]", text):
            fix = "There is a non-breaking or wide space here or above. Use a plain one."
        elif "\t" in line:
            fix = "Indent with spaces, not tabs."
        elif "${" in line:
            fix = 'Inside {…} or […], put quotes around a variable: "${NAME}".'
        elif "*" in line:
            fix = 'Put quotes around a name that starts with a star: "*".'
        elif error.context_mark and error.context_mark.line != mark.line:
            fix = f"Check indentation, quotes and brackets from line {error.context_mark.line + 1}."
        else:
            fix = "Check the indentation, and put quotes around text that contains a colon."
        return Problem(self.path, mark.line + 1, f"invalid YAML: {cause}. {fix}")


def _joined(text: str) -> str:
    """JSON writes an emoji as two escapes, which YAML reads as two halves."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
