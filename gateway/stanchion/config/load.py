"""From stanchion.yaml to checked settings."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from stanchion.config.checks import cross_check
from stanchion.config.document import Document
from stanchion.config.mistakes import explain
from stanchion.config.problems import ConfigError, Problem, Remark, warnings_only
from stanchion.config.root import Config

__all__ = ["ConfigError", "load_config", "load_with_warnings"]


def load_config(path: Path, *, need_environment: bool = True) -> Config:
    return load_with_warnings(path, need_environment=need_environment)[0]


def load_with_warnings(
    path: Path, *, need_environment: bool = True
) -> tuple[Config, list[Problem]]:
    """The settings, with absolute paths. Raises ConfigError with every error that it finds.

    A command that serves nobody passes `need_environment=False`, so that it runs without the
    gateway's credentials: an unset `${NAME}` is then an error only where empty text is one.
    """
    if not path.exists():
        fix = "Run `stanchion init`, or name your file with -c."
        raise ConfigError(Problem(path, None, f"no such file. {fix}"))
    document = Document(path)
    unset = [
        Remark(place, f"the environment variable {name} is unset or empty. Export it.")
        for place, name in document.unset.items()
    ]
    remarks = unset if need_environment else []
    try:
        config = Config.model_validate({} if document.data is None else document.data)
    except ValidationError as error:
        mistakes = [m for m in explain(error, document) if m.place not in document.unset]
        problems = [*document.problems, *map(document.locate, [*unset, *mistakes])]
        raise ConfigError(*sorted(problems, key=lambda problem: problem.line or 0)) from None
    config = _anchored(config, path.absolute().parent)
    remarks += [
        remark
        for remark in cross_check(config)
        if not any(place[: len(remark.place)] == remark.place for place in document.unset)
        or remark.warning
    ]
    return config, warnings_only([*document.problems, *map(document.locate, remarks)])


def _anchored(value: Any, folder: Path) -> Any:
    """The value with every path in it taken from the folder."""
    if isinstance(value, Path):
        return folder / value.expanduser()
    if isinstance(value, BaseModel):
        copy = value.model_copy()
        # Not `update=`, which would count a default as set, and so as an override.
        vars(copy).update({name: _anchored(field, folder) for name, field in value})
        return copy
    if type(value) is dict:
        return {key: _anchored(item, folder) for key, item in value.items()}
    if type(value) in (tuple, list):
        return type(value)(_anchored(item, folder) for item in value)
    return value
