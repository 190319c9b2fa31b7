"""Presidio's pattern recognizers, loaded without the rest of Presidio.

Importing `presidio_analyzer` imports spaCy, which takes seconds and about 100 MB. The pattern
recognizers need none of it, so their modules are imported under empty parent packages, which
are then taken out of `sys.modules` again. A later, ordinary import of Presidio is unaffected.
"""

import importlib
import importlib.util
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

_PACKAGE = "presidio_analyzer"
_CORE = {
    "analysis_explanation": "AnalysisExplanation",
    "recognizer_result": "RecognizerResult",
    "entity_recognizer": "EntityRecognizer",
    "local_recognizer": "LocalRecognizer",
    "pattern": "Pattern",
    "pattern_recognizer": "PatternRecognizer",
}
_private: dict[str, ModuleType] = {}
_lock = threading.Lock()


@cache
def _root() -> Path:
    spec = importlib.util.find_spec(_PACKAGE)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("presidio-analyzer is not installed", name=_PACKAGE)
    return Path(spec.origin).parent


def _module_name(path: Path) -> str:
    return ".".join(path.relative_to(_root().parent).with_suffix("").parts)


@cache
def _modules() -> dict[str, str]:
    """The module that defines each predefined recognizer."""
    return {
        name: _module_name(path)
        for path in _root().glob("predefined_recognizers/**/*_recognizer.py")
        for name in re.findall(r"\nclass (\w+)\(\w*Recognizer\)", path.read_text("utf-8"))
    }


def _take_modules() -> dict[str, ModuleType]:
    names = [name for name in list(sys.modules) if name.startswith(_PACKAGE)]
    return {name: sys.modules.pop(name) for name in names}


def _import_core() -> None:
    for marker in _root().glob("**/__init__.py"):
        package = ModuleType(_module_name(marker.parent))
        package.__path__ = [str(marker.parent)]
        sys.modules[package.__name__] = package
    vars(sys.modules[f"{_PACKAGE}.nlp_engine"])["NlpArtifacts"] = object  # only in annotations
    for module, name in _CORE.items():
        defined = getattr(importlib.import_module(f"{_PACKAGE}.{module}"), name)
        setattr(sys.modules[_PACKAGE], name, defined)


@contextmanager
def _private_imports() -> Iterator[None]:
    with _lock:
        _root()
        ordinary = _take_modules()
        sys.modules.update(_private)
        try:
            if not _private:
                _import_core()
            yield
        finally:
            _private.update(_take_modules())
            sys.modules.update(ordinary)


def predefined(name: str, **options: object) -> Any:
    """An instance of one of Presidio's pattern recognizers, by class name."""
    if name not in _modules():
        raise ValueError(f"Presidio has no pattern recognizer named {name!r}")
    with _private_imports():
        return getattr(importlib.import_module(_modules()[name]), name)(**options)


def custom(fields: dict[str, Any]) -> Any:
    """A recognizer from one entry of Presidio's YAML."""
    with _private_imports():
        return sys.modules[_PACKAGE].PatternRecognizer.from_dict(fields)


def verdict(recognizer: Any, value: str) -> bool | None:
    """What the recognizer's checksum and exclusions say; None if they say nothing."""
    if recognizer.invalidate_result(value):
        return False
    valid: bool | None = recognizer.validate_result(value)
    return valid
