from pathlib import Path

import pytest
import yaml

from stanchion.detect.injection import InjectionDetector
from stanchion.detect.injection.settings import InjectionSettings


@pytest.fixture(scope="session")
def detector():
    return InjectionDetector(InjectionSettings())


@pytest.fixture(scope="session")
def cases():
    files = Path(__file__).with_name("cases").glob("*.yaml")
    return {path.stem: yaml.safe_load(path.read_text(encoding="utf-8")) for path in files}
