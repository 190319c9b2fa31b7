import pytest

from stanchion.doors.tool.http_tool import json_or_text


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (' \r\n{"a": 1}', {"a": 1}),
        ("[1]", [1]),
        ('"a"', "a"),
        ("-1", -1),
        ("false", False),
        ("", None),
        ("3 orders", "3 orders"),
        ("Shipped.", "Shipped."),
    ],
)
def test_a_result_is_json_if_it_can_be(text, value):
    assert json_or_text(text) == value
