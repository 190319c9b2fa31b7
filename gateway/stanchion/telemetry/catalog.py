"""Every metric, with its labels. docs/telemetry.md and dashboards/ are tested against this."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, eq=False)
class Metric:
    name: str  # a counter's name gets `_total` in Prometheus
    kind: Literal["counter", "gauge", "histogram"]
    help: str
    labels: tuple[str, ...]
    bounds: tuple[float, ...]


METRICS: dict[str, Metric] = {}


def _define(
    kind: Literal["counter", "gauge", "histogram"],
    name: str,
    labels: str,
    help: str,
    bounds: tuple[float, ...] = (),
) -> Metric:
    metric = Metric(f"stanchion_{name}", kind, help, tuple(labels.split()), bounds)
    METRICS[metric.name] = metric
    return metric


def _counter(name: str, labels: str, help: str) -> Metric:
    return _define("counter", name, labels, help)


def _gauge(name: str, labels: str, help: str) -> Metric:
    return _define("gauge", name, labels, help)


def _seconds(name: str, labels: str, help: str, bounds: tuple[float, ...]) -> Metric:
    return _define("histogram", f"{name}_seconds", labels, help, bounds)


_GATEWAY_TIME = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0)
_UPSTREAM_TIME = (0.01, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0)
_HUMAN_TIME = (5.0, 15.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1800.0, 3600.0, 14400.0, 86400.0)

REQUESTS = _counter("requests", "agent door code", "Requests, by `ok` or the code of their error.")
DECISIONS = _counter("decisions", "agent stage action mode", "Verdicts on requests and tool calls.")
RULES = _counter("rule_hits", "agent rule", "Rules that held or refused something.")
WARNINGS = _counter("policy_warnings", "agent", "Messages from `warn` rules.")
TOOL_CALLS = _counter("tool_calls", "agent tool action", "Tool calls, once each, by first verdict.")
TOOL_RESULTS = _counter("tool_results", "agent tool outcome", "How tool calls ended, once each.")
LOOPS = _counter("loops_detected", "agent", "Calls that the loop breaker stopped.")
HOLDS = _counter("holds", "agent kind", "Actions that were put before a person.")
HOLDS_ENDED = _counter("holds_ended", "agent outcome", "Holds approved, denied or expired.")
COST = _counter("cost_usd", "agent model", "What model calls cost, in US dollars.")
TOKENS = _counter("tokens", "agent model type", "Tokens. `input` includes `cached`.")
PII = _counter("pii_findings", "agent type", "Sensitive values newly found in requests.")
INJECTIONS = _counter("injections", "agent channel action", "Suspected prompt injections.")
OUTPUT_FINDINGS = _counter("output_findings", "agent finding", "Findings in models' replies.")
GUARD_FAILURES = _counter("guard_failures", "guard", "Requests refused as a guard was unavailable.")
TRACES_DROPPED = _counter("traces_dropped", "", "Requests whose spans did not reach the collector.")

DURATION = _seconds("request_duration", "agent door", "Whole requests.", _UPSTREAM_TIME)
OVERHEAD = _seconds(
    "overhead", "agent door", "A request less its waits for upstreams and people.", _GATEWAY_TIME
)
FIRST_TOKEN = _seconds(
    "time_to_first_token", "agent model", "From a request to its first token.", _UPSTREAM_TIME
)
TOOL_DURATION = _seconds(
    "tool_duration", "agent tool", "Calls that the gateway ran itself.", _UPSTREAM_TIME
)
APPROVAL_WAIT = _seconds(
    "time_to_approval", "agent outcome", "From a hold to a person's decision.", _HUMAN_TIME
)

# Read from the shared store, so every replica reports the same.
HOLDS_PENDING = _gauge("holds_pending", "", "Holds that wait for a person.")
HOLDS_UNCOLLECTED = _gauge("holds_uncollected", "", "Approvals that no agent has collected.")
UNKNOWN_OUTCOMES = _gauge("unknown_outcomes", "", "Writes that may or may not have taken place.")
OLDEST_HOLD = _gauge("oldest_hold_seconds", "status", "The longest wait of an open hold.")
BUDGET_USED = _gauge("budget_used_ratio", "agent budget", "The spent share of a day or month cap.")
PAUSED = _gauge("agent_paused", "agent", "1 while an agent is paused.")

# Each worker has its own view of these; a scrape shows the worst.
REVISION = _gauge("revision_info", "revision version", "1 for each revision that a worker runs.")
RELOAD_FAILED = _gauge("reload_failed", "", "1 while the files on disk are refused.")
GUARD_DOWN = _gauge("guard_down", "guard", "1 while a guard fails its health check.")
