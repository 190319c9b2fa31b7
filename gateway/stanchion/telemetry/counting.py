"""Turns records into counters and histograms."""

from collections.abc import Iterable, Sequence
from itertools import product

from stanchion.config.agents import Agent
from stanchion.config.lookup import matches
from stanchion.config.root import Config
from stanchion.record.counts import (
    OTHER_TOOL,
    is_loop,
    is_request,
    needed_person,
    new_calls,
    tool_label,
)
from stanchion.record.record import Record
from stanchion.telemetry import catalog
from stanchion.telemetry.catalog import METRICS, Metric
from stanchion.telemetry.series import Series, Snapshot

# The events that end a hold. `expired` and `revoked` can also follow an approval.
HOLD_ENDINGS = {
    "approved": "approved",
    "answered": "approved",
    "denied": "denied",
    "closed": "denied",
    "revoked": "revoked",
    "expired": "expired",
}
_BY_A_PERSON = ("approved", "denied")
_GUARDS = {
    "policy_unavailable": "policy",
    "store_unavailable": "store",
    "audit_unavailable": "audit",
    "detector_unavailable": "detector",
    "guard_unavailable": "other",
    "internal_error": "other",
}
_DOORS = ("model", "tool")
_VERDICTS = ("allow", "hold", "deny")
_TOKEN_TYPES = ("input", "output", "cached", "cache_write", "reasoning")
_INJECTIONS = {
    "user": ("refuse", "taint"),
    "tool_result": ("cut", "taint", "refuse"),
    "tool_description": ("withhold", "taint"),
}


class Counting:
    def __init__(self, inherited: Snapshot) -> None:
        self._of = {metric: Series(metric) for metric in METRICS.values() if metric.kind != "gauge"}
        for name, series in inherited.items():
            self._of[METRICS[name]].update({labels: [*cells] for labels, cells in series.items()})

    def snapshot(self) -> Snapshot:
        """The live values, not a copy."""
        return {metric.name: series for metric, series in self._of.items()}

    def add(self, records: Sequence[Record]) -> None:
        for record in records:
            if is_request(record):
                self._request(record)
            elif record.kind == "action":
                self._action(record)
            for outcome in record.outcomes:
                labels = (record.agent, tool_label(outcome), outcome.status)
                self._of[catalog.TOOL_RESULTS][labels][0] += 1
        for series in self._of.values():
            series.bound()

    def traces_dropped(self, count: int) -> None:
        self._of[catalog.TRACES_DROPPED][()][0] += count

    def start_at_zero(self, config: Config, pii_types: Iterable[str]) -> None:
        """Prometheus cannot see a counter's first step unless it has seen the counter before."""
        self._zero(catalog.TRACES_DROPPED)
        self._zero(catalog.GUARD_FAILURES, _GUARDS.values())
        self._zero(catalog.REQUESTS, [""], _DOORS, ["invalid_api_key"])
        for name, agent in config.agents.items():
            own, tools = [name], _tools_of(agent, config)
            self._zero(catalog.REQUESTS, own, _DOORS, ["ok"])
            self._zero(catalog.DECISIONS, own, ["request", "tool_call"], _VERDICTS, [agent.mode])
            self._zero(catalog.WARNINGS, own)
            self._zero(catalog.TOOL_CALLS, own, tools, _VERDICTS)
            self._zero(catalog.TOOL_RESULTS, own, tools, ["ok", "failed", "unknown"])
            self._zero(catalog.LOOPS, own)
            self._zero(catalog.HOLDS, own, ["call"])
            self._zero(catalog.HOLDS_ENDED, own, HOLD_ENDINGS.values())
            self._zero(catalog.APPROVAL_WAIT, own, _BY_A_PERSON)
            self._zero(catalog.COST, own, config.models)
            self._zero(catalog.TOKENS, own, config.models, _TOKEN_TYPES)
            self._zero(catalog.PII, own, pii_types)
            for channel, actions in _INJECTIONS.items():
                self._zero(catalog.INJECTIONS, own, [channel], actions)

    def _zero(self, metric: Metric, *label_values: Iterable[str]) -> None:
        for labels in product(*label_values):
            self._of[metric][labels][0] += 0

    def _request(self, record: Record) -> None:
        of, agent, door = self._of, record.agent, record.kind
        code = record.error or ("ok" if record.status < 400 else f"http_{record.status}")
        of[catalog.REQUESTS][agent, door, code][0] += 1
        of[catalog.DURATION].observe((agent, door), record.duration)
        of[catalog.OVERHEAD].observe((agent, door), record.overhead)
        if code in _GUARDS:
            of[catalog.GUARD_FAILURES][(_GUARDS[code],)][0] += 1
        self._verdicts(record)
        self._findings(record)
        if door == "model":
            self._model(record)
        else:
            self._tool(record)

    def _verdicts(self, record: Record) -> None:
        of, agent = self._of, record.agent
        mode = "observe" if record.observed else "enforce"
        rules: Iterable[str] = record.rules
        verdict = record.verdict
        if record.calls:
            rules = {*rules, *(rule for call in record.calls for rule in call.rules)}
            for call in record.calls:
                of[catalog.DECISIONS][agent, "tool_call", call.verdict, mode][0] += 1
            # A record keeps its strictest verdict, which is not counted a second time.
            if any(call.verdict == verdict for call in record.calls):
                verdict = ""
            for call in new_calls(record):
                waved_on = call.verdict == "hold" and not needed_person(call, record)
                action = "allow" if waved_on else call.verdict
                of[catalog.TOOL_CALLS][agent, tool_label(call), action][0] += 1
                of[catalog.LOOPS][(agent,)][0] += is_loop(call)
        if verdict:
            of[catalog.DECISIONS][agent, "request", verdict, mode][0] += 1
        for rule in rules:
            of[catalog.RULES][agent, rule][0] += 1
        if record.warnings:
            of[catalog.WARNINGS][(agent,)][0] += len(record.warnings)

    def _findings(self, record: Record) -> None:
        of, agent = self._of, record.agent
        for kind, count in record.pii.items():
            of[catalog.PII][agent, kind][0] += count
        for injection in record.injections:
            of[catalog.INJECTIONS][agent, injection.channel, injection.action][0] += 1
        for finding in record.output_findings:
            of[catalog.OUTPUT_FINDINGS][agent, finding][0] += 1

    def _model(self, record: Record) -> None:
        of, agent, model = self._of, record.agent, record.model_entry
        if record.cost_usd:
            of[catalog.COST][agent, model][0] += record.cost_usd
        if record.first_token is not None:
            of[catalog.FIRST_TOKEN].observe((agent, model), record.first_token)
        if usage := record.usage:
            tokens = of[catalog.TOKENS]
            for kind in _TOKEN_TYPES:
                if count := getattr(usage, kind):
                    tokens[agent, model, kind][0] += count

    def _tool(self, record: Record) -> None:
        tool = tool_label(record.calls[0]) if record.calls else OTHER_TOOL
        for phase in record.phases:
            if phase.name == "tool":
                took = phase.end - phase.start
                self._of[catalog.TOOL_DURATION].observe((record.agent, tool), took)

    def _action(self, record: Record) -> None:
        if record.event == "held":
            self._of[catalog.HOLDS][record.agent, record.note][0] += 1
        elif ending := HOLD_ENDINGS.get(record.event):
            self._of[catalog.HOLDS_ENDED][record.agent, ending][0] += 1
            if ending in _BY_A_PERSON:
                self._of[catalog.APPROVAL_WAIT].observe((record.agent, ending), record.duration)


def _tools_of(agent: Agent, config: Config) -> list[str]:
    named = {*config.tools, *config.http_tools, *agent.tools, *agent.tool_rules}
    literal = sorted(name for name in named if not set(name) & set("*?["))
    return [OTHER_TOOL, *(name for name in literal if matches(name, agent.tools))]
