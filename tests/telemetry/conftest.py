import os
import time

import pytest

from stanchion.core.ids import new_id
from stanchion.record.record import Record
from support.otlp import Receiver


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("OTEL_", "STANCHION_WORKER"))]:
        monkeypatch.delenv(name)


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def record():
    def make(**fields):
        usual = {
            "id": new_id("req"),
            "time": time.time(),
            "kind": "model",
            "event": "/v1/chat/completions",
            "agent": "support",
            "session": "s1",
            "status": 200,
            "verdict": "allow",
            "trace_id": os.urandom(16).hex(),
            "span_id": os.urandom(8).hex(),
        }
        return Record(**usual | fields)

    return make
