"""One revision of the policy: the shipped Rego, the user's, and the data, read once."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from stanchion.config.document import Document
from stanchion.config.problems import ConfigError, Problem, read_text, warnings_only
from stanchion.config.root import Config
from stanchion.core import jsonio
from stanchion.core.errors import Malformed
from stanchion.core.jsonio import Json, JsonObject
from stanchion.policy.data import policy_data

_PACKAGED = Path(__file__).parent / "rego"
SHIPPED = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[3] / "policies"
_DATA_FILES = ("data.json", "data.yaml", "data.yml")


@dataclass(frozen=True)
class Module:
    name: str  # its path in the bundle
    path: Path  # where it was read
    text: str

    @property
    def custom(self) -> bool:
        return self.name.startswith("custom/")

    @property
    def is_test(self) -> bool:
        return self.name.endswith("_test.rego")


@dataclass(frozen=True)
class Bundle:
    modules: tuple[Module, ...]
    data: JsonObject

    @classmethod
    def read(cls, config: Config, *, tests: bool = False) -> "Bundle":
        modules = [m for m in _modules(SHIPPED, "stanchion") if not m.is_test]
        data: JsonObject = {}
        if folder := config.policy.dir:
            if not folder.is_dir():
                fix = "Create it, or correct policy.dir."
                raise ConfigError(Problem(folder, None, f"is not a folder. {fix}"))
            modules += [m for m in _modules(folder, "custom") if tests or not m.is_test]
            data = _data(folder)
        return cls(tuple(modules), data | {"stanchion": {"config": policy_data(config)}})

    @property
    def revision(self) -> str:
        texts = {module.name: module.text for module in self.modules}
        return hashlib.sha256(jsonio.canonical([texts, self.data])).hexdigest()[:12]

    def write(self, folder: Path) -> None:
        for module in self.modules:
            (folder / module.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / module.name).write_text(module.text, encoding="utf-8")
        (folder / "data.json").write_bytes(jsonio.encode(self.data))

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """A scratch folder with the bundle in its subfolder `bundle`."""
        with tempfile.TemporaryDirectory(prefix="stanchion-") as scratch:
            self.write(Path(scratch, "bundle"))
            yield Path(scratch)

    def with_real_paths(self, text: str) -> str:
        """OPA's output about a staged bundle, naming the files that the user knows."""
        for module in self.modules:
            text = text.replace(f"bundle/{module.name}", str(module.path))
        return text


def _files(folder: Path) -> Iterator[Path]:
    """Hidden names are editors' files, or the second copy in a Kubernetes volume."""

    def unreadable(error: OSError) -> None:
        raise ConfigError(Problem(error.filename, None, f"cannot be read: {error.strerror}."))

    for parent, folders, names in os.walk(folder, onerror=unreadable, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def _modules(folder: Path, prefix: str) -> list[Module]:
    return [
        Module(f"{prefix}/{path.relative_to(folder).as_posix()}", path, read_text(path))
        for path in _files(folder)
        if path.suffix == ".rego"
    ]


def _data(folder: Path) -> JsonObject:
    """As in an OPA bundle, `vendors/data.yaml` is `data.vendors`."""
    data: JsonObject = {}
    for path in _files(folder):
        if path.name not in _DATA_FILES:
            continue
        value = _read_data(path)
        for key in reversed(path.relative_to(folder).parent.parts):
            value = {key: value}
        if not isinstance(value, dict) or "stanchion" in value:
            raise ConfigError(Problem(path, 1, "should be a mapping without the key `stanchion`."))
        _merge(data, value, path)
    return data


def _read_data(path: Path) -> Json:
    if path.suffix == ".json":
        try:
            return jsonio.decode(read_text(path))
        except Malformed as error:
            raise ConfigError(Problem(path, None, error.message)) from None
    document = Document(path)
    warnings_only([*document.problems, *map(document.locate, document.unset_remarks())])
    return document.data


def _merge(into: JsonObject, more: JsonObject, path: Path) -> None:
    for key, value in more.items():
        if key not in into:
            into[key] = value
        elif isinstance(value, dict) and isinstance(into[key], dict):
            _merge(into[key], value, path)
        else:
            raise ConfigError(Problem(path, None, f"`{key}` is set by another data file too."))
