"""From stanchion.yaml to checked settings."""

import os
import secrets
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from stanchion.config.checks import cross_check
from stanchion.config.document import Document
from stanchion.config.mistakes import explain
from stanchion.config.problems import ConfigError, Place, Problem, Remark, warnings_only
from stanchion.config.root import Config

__all__ = ["ConfigError", "load_config", "load_with_warnings"]


def load_config(path: Path, *, need_environment: bool = True) -> Config:
    return load_with_warnings(path, need_environment=need_environment)[0]


def load_with_warnings(
    path: Path, *, need_environment: bool = True
) -> tuple[Config, list[Problem]]:
    """The settings, with absolute paths. Raises ConfigError with every error that it finds.

    A command that serves nobody passes `need_environment=False`, so that it runs without the
    gateway's credentials: an unset `${NAME}` is then empty, or a value that opens nothing.
    """
    if not path.exists():
        fix = "Run `stanchion init`, or name your file with -c."
        raise ConfigError(Problem(path, None, f"no such file. {fix}"))
    document, config = _validated(path)
    remarks = list(document.unset_remarks()) if need_environment else []
    paths: dict[Place, Path] = {}
    config = _anchored(config, path.absolute().parent, (), paths)
    remarks += [
        Remark(place, "no such file or folder. Give a path, relative to this file.")
        for place, file in paths.items()
        if need_environment and place != ("state",) and not os.access(file, os.F_OK)
    ]
    remarks += [remark for remark in cross_check(config) if remark.place not in document.unset]
    return config, warnings_only([*document.problems, *map(document.locate, remarks)])


def _validated(path: Path) -> tuple[Document, Config]:
    """Where an unset variable cannot be empty, a stand-in lets the rest be checked."""
    stand_ins: dict[Place, str] = {}
    for next_try in (secrets.token_hex(32), "https://unset.invalid", "1", ""):
        document = Document(path, stand_ins)
        try:
            return document, Config.model_validate({} if document.data is None else document.data)
        except ValidationError as error:
            mistakes = list(explain(error, document))
        blamed = [place for m in mistakes for place in _unset_under(m.place, document)]
        if not blamed:
            break
        stand_ins = stand_ins | dict.fromkeys(blamed, next_try)
    remarks = [*document.unset_remarks(), *(m for m in mistakes if m.place not in document.unset)]
    problems = [*document.problems, *map(document.locate, remarks)]
    raise ConfigError(*sorted(problems, key=lambda problem: problem.line or 0))


def _unset_under(place: Place, document: Document) -> list[Place]:
    return [unset for unset in document.unset if unset[: len(place)] == place]


def _anchored(value: Any, folder: Path, place: Place, paths: dict[Place, Path]) -> Any:
    """The value with every path in it taken from the folder, and noted in `paths`."""
    if isinstance(value, Path):
        paths[place] = folder / os.path.expanduser(value)  # noqa: PTH111 (which would raise)
        return paths[place]
    if isinstance(value, BaseModel):
        copy = value.model_copy()
        # Not `update=`, which would count a default as set, and so as an override.
        vars(copy).update(_anchored(dict(value), folder, place, paths))
        return copy
    if type(value) is dict:
        return {key: _anchored(item, folder, (*place, key), paths) for key, item in value.items()}
    if type(value) in (tuple, list):
        items = [_anchored(item, folder, (*place, i), paths) for i, item in enumerate(value)]
        return type(value)(items)
    return value
