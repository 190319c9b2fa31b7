"""Whatever is in stanchion.yaml, the answer is a configuration or an error that names the file."""

import copy
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stanchion.config.load import load_config
from stanchion.config.problems import ConfigError

VALID = {
    "listen": "127.0.0.1:8080",
    "state": "state",
    "redis": {"url": "redis://127.0.0.1:6379/0", "timeout": "2s"},
    "limits": {"body": "1MB", "drain": "10s", "concurrency": 5},
    "policy": {"dir": "."},
    "models": {"m": {"base_url": "http://127.0.0.1:1/v1", "api_key": "k", "price": {"input": 1}}},
    "mcp_servers": {"files": {"command": ["files"]}},
    "http_tools": {"pay": {"url": "http://127.0.0.1:1/pay", "schema": {"type": "object"}}},
    "tools": {"pay": {"risk": "write", "timeout": "10s", "destinations": ["to"]}},
    "agents": {
        "shop": {
            "key": "a-key-0123456789abcdef",
            "tools": ["pay"],
            "tool_errors": ["^no"],
            "budget": {"day_usd": 1, "day_time": "1h"},
            "wording": {"held": "Wait for {hold}."},
        }
    },
    "approvers": {"desk": {"token": "a-token-0123456789abcdef"}},
    "holds": {"wait": "45s"},
}
TEXT = json.dumps(VALID, indent=1).encode()
SYNTAX = [
    b"&a ", b"*a", b"<<: ", b"? ", b"- ", b"|\n", b"---\n", b"%YAML 1.3\n", b"\t", b"\0", b"\xff",
    b"${", b"${A}", b"!!binary ", b"!!set ", b"!!int ", b"!!timestamp ", b"!!python/name:id ",
    b"[" * 300, b"9" * 5000, b"\\ud800", b"\\UFFFFFFFF", b"2027-13-45", b"0x",
]  # fmt: skip
ODD = [
    None, True, -1, 0, 10**30, 1e308, "", " ", "inf", "nan", "1e999s", "9" * 400 + "GB", "\0", "~x",
    "\ud800", "(", "{", "{x}", "[::", ":", "a:99999", "http://[", "/" * 5000, "a" * 5000, "${A",
    [], {}, [[]], [None], {"": {}}, {"type": 5},
]  # fmt: skip
BOUNDED = settings(
    max_examples=250,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


def places(value, place=()):
    yield place
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*place, key))


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "stanchion.yaml"
        path.write_bytes(content)
        try:
            return load_config(path)
        except ConfigError as error:
            assert str(error).startswith(str(path))

    assert load(TEXT)
    return load


@BOUNDED
@given(
    st.integers(0, len(TEXT)), st.integers(0, 9), st.sampled_from(SYNTAX) | st.binary(max_size=4)
)
def test_damaged_text_is_loaded_or_explained(load, at, cut, put):
    load(TEXT[:at] + put + TEXT[at + cut :])


@BOUNDED
@given(st.sampled_from(list(places(VALID))[1:]), st.sampled_from(ODD))
def test_an_odd_value_is_loaded_or_explained(load, place, value):
    document = parent = copy.deepcopy(VALID)
    for key in place[:-1]:
        parent = parent[key]
    parent[place[-1]] = value
    load(json.dumps(document).encode())
