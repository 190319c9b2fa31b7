"""What is wrong with a configuration or a policy, and where."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

Place = tuple[str | int, ...]
"""The keys that lead to a setting, from the top of the YAML."""


class Problem(NamedTuple):
    file: Path | str
    line: int | None
    message: str
    warning: bool = False

    def __str__(self) -> str:
        where = f"{self.file}:{self.line}" if self.line else self.file
        return f"{where}: {'warning: ' if self.warning else ''}{self.message}"


class Remark(NamedTuple):
    """A problem whose line is still to be looked up."""

    place: Place
    message: str
    warning: bool = False


class ConfigError(Exception):
    """Its text is one `file:line: cause. Likely fix` a line."""

    def __init__(self, *problems: Problem | str) -> None:
        super().__init__("\n".join(dict.fromkeys(map(str, problems))))


def warnings_only(problems: Iterable[Problem]) -> list[Problem]:
    """The problems, if all of them are warnings. Raises the errors otherwise."""
    ordered = sorted(problems, key=lambda problem: (str(problem.file), problem.line or 0))
    if errors := [problem for problem in ordered if not problem.warning]:
        raise ConfigError(*errors)
    return ordered


def did_you_mean(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    close = get_close_matches(word, list(choices), n=1, cutoff=0.7)
    return f"Did you mean `{close[0]}`?" if close else otherwise


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise ConfigError(Problem(path, None, "is not UTF-8. Save it as UTF-8.")) from None
    except OSError as error:
        raise ConfigError(Problem(path, None, f"cannot be read: {error.strerror}.")) from None
