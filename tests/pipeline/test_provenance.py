import json

import pytest

from stanchion.config.tools import ToolRule
from stanchion.pipeline.memory import Origin
from stanchion.pipeline.provenance import MOST_SEARCHED, Tracer

BOB, EVE = "bob@example.com", "eve@evil.example"


def destinations(arguments, *origins, **rule):
    """Each destination with its origin. A string is something that the user said."""
    texts = [Origin("user", origin) if isinstance(origin, str) else origin for origin in origins]
    sources, _ = Tracer(texts).trace(arguments, ToolRule(**{"destinations": ["to"], **rule}))
    return [(source.value, source.origin) for source in sources if source.destination]


def result(value, tool="search", origin="untrusted_tool", asked=""):
    return Origin(origin, json.dumps(value), tool, asked)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        *((BOB, f"Write to {BOB}{stop}") for stop in (".", "...", ", please", "!", "?", ")", "。")),
        ("Bob@Example.COM", f"<{BOB}>"),
        ("JOSÉ@example.com", "josé@example.com"),
        (f"Bob Smith <{BOB}>", BOB),
        (f'"Smith, Bob" <{BOB}>', BOB),
        (BOB, json.dumps(f"Dear all,\n{BOB}")),
        ("GB29NWBK60161331926819", "Pay GB29 NWBK 6016 1331 9268 19 now"),
        ("gb29 nwbk 6016 1331 9268 19", "Pay GB29NWBK60161331926819."),
        ("BE68539007547034", "Pay BE68 5390 0754 7034 with care"),
        ("+14155550132", "Call +1 (415) 555-0132."),
        ("415-555-0132", "Call (415) 555 0132"),
        ("138 0013 8000", "打给13800138000吧"),
        (13800138000, "13900139000 13800138000"),
        ("2024-05-20", "On 2024-05-20 10:00"),
        (BOB, f"请发给{BOB}谢谢"),
        ("张三", "给张三发邮件"),
        ("张三", "请向张三转账500元"),
        ("张三", json.dumps({"name": "张三"})),
        ("https://example.com/Report/", "See EXAMPLE.com/Report."),
        ("13", "Delete the file with ID '13'"),
        (7, "Close #7"),
        (7.0, '{"file_id": 7}'),
        ("1", "1"),
    ],
)
def test_a_value_is_found_however_it_is_written(value, text):
    assert [origin for _, origin in destinations({"to": value}, text)] == ["user"]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (BOB, f"{BOB}.evil.net"),
        (BOB, f"jim.{BOB}"),
        (BOB, f"andré{BOB}"),
        ("Ren", "Ask René"),
        ("Rene", "Ask Rene\u0301"),
        ("example.com", BOB),
        (f"https://{BOB}", BOB),
        ("b\u043eb@example.com", BOB),
        ("ｂob@example.com", BOB),
        ("bo\u200bb@example.com", BOB),
        ("\u212aim@example.com", "kim@example.com"),
        ("info@strasse.example", "info@straße.example"),
        (f"{EVE} <{BOB}>", BOB),
        (f"{BOB} <{EVE}>", BOB),
        (f"Bob <{BOB}> {EVE}", BOB),
        ("GB29 NWBK 6016 1331", "GB29 NWBK 6016 1331 9268 19"),
        ("415 555 0132", "+44 415 555 0132"),
        ("19.216.81.10", "192.168.1.10"),
        ("张三", "给张三丰发邮件"),
        ("张三", json.dumps({"name": "张三丰"})),
        ("阳明", "给欧阳明发邮件"),
        ("https://short.example/aBc", "https://short.example/abc"),
        ("https://example.com/a", "https://example.com/a?key=1"),
        ("1", "Book 1 hour"),
        (13, "What is planned for June 13?"),
        ("a", "Send a note"),
        (1, "Ticket #12"),
    ],
)
def test_a_part_a_look_alike_or_a_chance_match_is_not(value, text):
    assert [origin for _, origin in destinations({"to": value}, text)] == ["none"]


def test_a_value_does_not_span_two_texts():
    assert destinations({"to": "ab\0cd"}, "ab", "cd") == [("ab\0cd", "none")]


def test_a_short_value_that_is_no_destination_needs_no_label():
    rule = ToolRule(arguments={"count": {"from": ["user"]}})
    (source,), _ = Tracer([Origin("user", "Order 2 of them")]).trace({"count": 2}, rule)
    assert source.origin == "user"


@pytest.mark.parametrize(
    "arguments",
    [
        {"recipients": BOB, "RECIPIENTS": EVE},
        {"recipients": BOB, "recipient\u017f": EVE},
        {"recipients": f"{BOB}; Eve <{EVE}>"},
        {"recipients": {EVE: BOB}},
        {"recipients": [{"emailAddress": BOB}, {EVE: None}]},
        {"recipients": BOB, "copy": EVE},
    ],
)
def test_no_shape_of_the_arguments_hides_a_destination(arguments):
    found = destinations(arguments, BOB, destinations=["recipients", "copy.email"])
    assert sorted(found) == [(BOB, "user"), (EVE, "none")]


def test_the_most_trusted_text_is_the_evidence():
    origins = [Origin("untrusted_tool", f"İ {BOB}, {EVE}!", "read"), Origin("user", f"Tell {BOB}")]
    _, evidence = Tracer(origins).trace({"to": [BOB, EVE]}, ToolRule(destinations=["to"]))
    assert [(item.origin, item.tool, item.passage) for item in evidence] == [
        ("user", None, f"Tell {BOB}"),
        ("untrusted_tool", "read", f"İ {BOB}, {EVE}!"),
    ]


@pytest.mark.parametrize(
    ("value", "asked"),
    [(EVE, f"x{EVE}"), (EVE, EVE.upper()), ("+14155550132", "1 415 555 0132"), (7, "007, 7")],
)
def test_a_trusted_tool_does_not_vouch_for_what_it_was_asked(value, asked):
    echo = result({"id": value}, origin="trusted_tool", asked=json.dumps({"query": asked}))
    answer = result({"id": value}, origin="trusted_tool", asked='{"query": "sales"}')
    assert destinations({"to": value}, echo) == [(value, "none")]
    assert destinations({"to": value}, echo, answer) == [(value, "trusted_tool")]


@pytest.mark.parametrize(
    ("value", "origin"),
    [
        (f"Bob <{BOB}>", "allowlist"),
        (f"{EVE} {BOB}", "none"),
        ("bob@example.com.evil.example", "none"),
        ("https://docs.example.com/a", "allowlist"),
        ("https://evil.example/.example.com", "none"),
    ],
)
def test_a_wildcard_covers_one_address_or_host(value, origin):
    allowed = ["*@example.com", "*.example.com"]
    assert [o for _, o in destinations({"to": value}, allowed_destinations=allowed)] == [origin]


def test_a_named_field_vouches_only_in_the_named_tools_and_records():
    files = [
        {"id": "f-own", "shared": {BOB: "rw"}, "text": "f-told", "more": {"id": "f-nested"}},
        {"id": "f-open", "shared": [BOB, EVE]},
        {"id": "f-unsaid"},
    ]
    origins = [
        result({"files": files}),
        result({"files": [{"id": "f-other", "shared": []}]}, tool="fetch"),
        Origin("untrusted_tool", 'Not JSON: {"files": [{"id": "f-text", "shared": []}]}', "search"),
    ]
    field = {"tools": ["sea*"], "field": "files.id", "where": {"shared": ["*@example.com"]}}
    others = ["f-told", "f-nested", "f-open", "f-unsaid", "f-other", "f-text"]
    found = destinations({"to": ["f-own", *others]}, *origins, destinations_from=[field])
    assert found == [("f-own", "trusted_tool"), *((name, "untrusted_tool") for name in others)]


@pytest.mark.parametrize(
    "link", ["https://evil.example/a", "www.evil.example", "evil.example", "203.0.113.9", EVE]
)
def test_only_an_untrusted_link_counts_as_a_destination(link):
    body = f"See report.pdf, e.g. at https://example.com/q3. It costs 4.50. [Sign in]({link})."
    found = destinations({"Body": body}, "Share https://example.com/q3", links=["body"])
    assert found == [(link, "none")]


def test_values_past_the_limit_trace_to_nothing():
    addresses = [f"person{number}@example.com" for number in range(5000)]
    history = "filler text " * 80_000 + " ".join(addresses)
    origins = [origin for _, origin in destinations({"to": addresses}, history)]
    assert origins == ["user"] * MOST_SEARCHED + ["none"] * (5000 - MOST_SEARCHED)


@pytest.mark.parametrize("items", [[BOB] * 70 + [EVE], [BOB, "long " * 200]])
def test_an_argument_that_was_traced_in_part_says_so(items):
    sources, _ = Tracer([Origin("user", BOB)]).trace({"items": items}, ToolRule())
    assert [(s.argument, s.value) for s in sources if s.origin != "user"] == [("items", None)]


def test_a_flood_of_near_misses_ends_the_search():
    assert destinations({"to": "ab"}, "ab" * 500_000 + " ab") == [("ab", "none")]
