import pytest

from stanchion.detect.pii import PiiDetector
from stanchion.detect.pii.settings import PiiSettings


@pytest.fixture(scope="session")
def detector():
    return PiiDetector(PiiSettings())


@pytest.fixture(scope="session")
def values():
    """What a detector finds in a text, as (value, type) pairs."""

    def find(detector, text, skip=frozenset()):
        return [(text[start:end], kind) for start, end, kind in detector.find(text, skip)]

    return find
