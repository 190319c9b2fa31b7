import random
import subprocess

from stanchion.config.root import Config
from stanchion.core.usage import Usage
from stanchion.record.counts import Counts
from stanchion.record.record import CallRecord, Outcome
from stanchion.telemetry.counting import Counting
from stanchion.telemetry.exposition import render
from stanchion.telemetry.series import MAX_SERIES
from stanchion.telemetry.workers import Workers
from support.metrics import Scrape

CONFIG = Config.model_validate(
    {
        "models": {"gpt-*": {}},
        "tools": {"lookup_order": {"risk": "read"}, "wire_money": {"risk": "critical"}},
        "agents": {"support": {"key": "k" * 32, "tools": ["lookup_*", "send_email"]}},
    }
)


def scraped(*records):
    counting = Counting({})
    counting.start_at_zero(CONFIG, ["EMAIL_ADDRESS"])
    counting.add(records)
    return Scrape(render(counting.snapshot()))


def test_counters_exist_before_their_first_step():
    metric = scraped()
    for name in ["decisions", "tool_calls", "loops_detected", "holds", "cost_usd", "pii_findings"]:
        assert metric(f"{name}_total", agent="support") == 0
    tools = {sample.labels["tool"] for sample in metric.samples("tool_results_total")}
    assert tools == {"lookup_order", "send_email", "other"}


def test_promtool_accepts_the_exposition(record):
    metric = scraped(record(agent='a "quoted"\n\\name', first_token=0.2))
    subprocess.run(["promtool", "check", "metrics"], input=metric.text, text=True, check=True)
    assert metric("requests_total", agent='a "quoted"\n\\name') == 1


def test_cost_tokens_and_times(record):
    usage = Usage(input=100, output=7, cached=60)
    asked = {"model": "gpt-made-up", "model_entry": "gpt-*", "usage": usage, "cost_usd": 0.25}
    metric = scraped(
        record(**asked, first_token=0.25, duration=2, overhead=0.0004),
        record(**asked, duration=400, overhead=0.002),
    )
    assert metric("cost_usd_total", model="gpt-*") == 0.5
    assert [metric("tokens_total", type=t) for t in ("input", "output", "cached")] == [200, 14, 120]
    assert metric("time_to_first_token_seconds_bucket", le="0.1") == 0
    assert metric("time_to_first_token_seconds_bucket", le="0.25") == 1
    assert metric("request_duration_seconds_bucket", le="300.0") == 1
    assert metric("request_duration_seconds_count") == 2
    assert metric("request_duration_seconds_sum") == 402
    assert metric("overhead_seconds_bucket", le="0.0005") == 1
    assert "made-up" not in metric.text


def test_a_calls_verdict_is_not_counted_again_for_its_request(record):
    calls = [CallRecord("lookup_order", "allow"), CallRecord("wire_money", "deny", rules=("x",))]
    metric = scraped(
        record(verdict="deny", rules=("x",), calls=calls),
        record(verdict="deny", status=403, error="policy_denied"),
    )
    assert metric("decisions_total", stage="tool_call", action="deny") == 1
    assert metric("decisions_total", stage="request", action="deny") == 1
    assert metric("decisions_total", action="allow") == 1
    assert metric("rule_hits_total", rule="x") == 1
    assert metric("requests_total", code="policy_denied") == 1


def test_holds_are_followed_to_their_end(record):
    events = [("held", 0), ("signed", 5), ("approved", 20), ("released", 21), ("expired", 3600)]
    metric = scraped(
        *(record(kind="action", event=event, duration=at, note="call") for event, at in events)
    )
    assert metric("holds_total", kind="call") == 1
    assert metric("holds_ended_total", outcome="approved") == 1
    assert metric("holds_ended_total", outcome="expired") == 1
    assert metric("time_to_approval_seconds_sum") == 20
    assert metric("requests_total") == 0


def test_an_unavailable_guard_is_named(record):
    metric = scraped(record(status=503, error="policy_unavailable"))
    assert metric("guard_failures_total", guard="policy") == metric("guard_failures_total") == 1


def test_the_agent_metrics_agree_with_the_consoles(record):
    pick = random.Random(7).choice

    def call():
        return CallRecord(
            "send_email",
            pick(["allow", "hold", "deny"]),
            rules=pick([(), ("loop",)]),
            action=pick(["", "hold_1"]),
            counted=pick([False, False, True]),
        )

    records = [
        record(
            kind=pick(["model", "tool"]),
            observed=pick([False, True]),
            calls=[call() for _ in range(pick([0, 1, 3]))],
            outcomes=[Outcome("send_email", pick(["ok", "ok", "failed", "unknown"]))],
        )
        for _ in range(300)
    ]
    counts, metric = Counts(), scraped(*records)
    for each in records:
        counts.add(each)
    succeeded = metric("tool_results_total", outcome="ok") / metric("tool_results_total")
    held = metric("tool_calls_total", action="hold") / metric("tool_calls_total")
    assert succeeded == counts.tool_call_success_rate
    assert held == counts.human_intervention_ratio
    assert metric("loops_detected_total") == counts.loop_detection_count > 0


def test_invented_tool_names_share_one_label(record):
    calls = [CallRecord(f"invented_{n}", "deny", known=False) for n in range(50)]
    metric = scraped(record(calls=calls, outcomes=[Outcome("invented", "failed", known=False)]))
    assert metric("tool_calls_total", tool="other") == 50
    assert "invented" not in metric.text


def test_no_metric_outgrows_its_bound_or_loses_a_count(record):
    counting = Counting({})
    for batch in range(3):
        counting.add([record(rules=tuple(f"{batch}-{n}" for n in range(MAX_SERIES)))])
    series = counting.snapshot()["stanchion_rule_hits"]
    assert len(series) == MAX_SERIES + 1
    assert sum(count for (count,) in series.values()) == 3 * MAX_SERIES


def test_totals_of_workers_never_fall(record, tmp_path, monkeypatch):
    monkeypatch.setenv("STANCHION_WORKERS_DIR", str(tmp_path))

    def worker(index):
        monkeypatch.setenv("STANCHION_WORKER", index)
        workers = Workers()
        counting = Counting(workers.inherited)

        def serve_and_scrape(requests, reload_failed=0):
            counting.add([record()] * requests)
            health = {"stanchion_reload_failed": {(): [reload_failed]}}
            metric = Scrape(render(workers.totals(counting.snapshot(), health)))
            return metric("requests_total"), metric("reload_failed")

        return serve_and_scrape

    first, second = worker("0"), worker("1")
    assert first(3) == (3, 0)
    assert second(4, reload_failed=1) == (7, 1)
    assert first(1, reload_failed=1) == (8, 1)
    assert first(0) == (8, 1)
    successor = worker("1")
    assert successor(2) == (10, 0)
