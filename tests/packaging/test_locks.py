import re
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
DECLARED = {"run": PROJECT["project"]["dependencies"], **PROJECT["dependency-groups"]}


@pytest.mark.parametrize("group", ["run", "dev", "build"])
def test_the_lock_has_every_declared_dependency_and_no_address(group):
    lock = (ROOT / "requirements" / f"{group}.txt").read_text()
    pinned = re.findall(r"^(\S+)==(\S+).*\\\n +--hash=sha256:", lock, re.MULTILINE)
    for wanted in map(Requirement, DECLARED[group]):
        versions = [version for name, version in pinned if name == canonicalize_name(wanted.name)]
        assert versions, f"{wanted} is not locked: run `make lock`"
        assert all(version in wanted.specifier for version in versions), wanted
    assert "://" not in lock
