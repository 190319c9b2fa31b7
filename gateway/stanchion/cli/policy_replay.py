"""`stanchion policy replay`."""

from collections import Counter
from pathlib import Path

import click
from msgspec.structs import replace

from stanchion.cli.policy_explain import reasons_of, subject_of
from stanchion.cli.policy_history import recorded_traffic
from stanchion.cli.remote import printable
from stanchion.config.agents import Agent
from stanchion.config.load import load_config
from stanchion.config.lookup import injection_rule, model_for, tool_rule
from stanchion.config.root import Config
from stanchion.core import jsonio
from stanchion.core.errors import Unavailable
from stanchion.pipeline.memory import Origin
from stanchion.pipeline.provenance import Tracer
from stanchion.policy.engine import Policy
from stanchion.policy.facts import CallFacts, Decision, PolicyInput, Reason, RequestFacts
from stanchion.policy.parsers import parse_arguments
from stanchion.upstream.prices import tariff_for

_TRACED_BY = ("destinations", "allowed_destinations", "destinations_from", "links", "arguments")


async def replay_traffic(
    config_path: Path,
    candidate_path: Path | None,
    since: float,
    agent: str | None,
    *,
    as_json: bool,
) -> int:
    """Prints each change, and returns their number."""
    config = load_config(config_path, need_environment=False)
    candidate = _candidate(config, candidate_path)
    policy = await Policy.start(candidate)
    replayed, changes = 0, Counter[str]()
    try:
        async for record, facts, before in recorded_traffic(config, since, agent):
            replayed += 1
            after = await _decide(policy, _as_under(candidate, facts))
            if _outcome(before) == _outcome(after):
                continue
            changes[f"{before.verdict} -> {after.verdict}"] += 1
            old, new = reasons_of(before), reasons_of(after)
            change = {
                "request": record.id,
                "agent": facts.agent,
                "session": record.session,
                "subject": subject_of(facts),
                "before": before.verdict,
                "after": after.verdict,
                "removed": ["{} [{}] {}".format(*reason) for reason in old if reason not in new],
                "added": ["{} [{}] {}".format(*reason) for reason in new if reason not in old],
            }
            lines = ["{request}  {agent}  {subject}: {before} -> {after}".format(**change)]
            lines += [f"  - {reason}" for reason in change["removed"]]
            lines += [f"  + {reason}" for reason in change["added"]]
            click.echo(jsonio.encode_text(change) if as_json else "\n".join(map(printable, lines)))
    finally:
        await policy.close()
    tally = "".join(f"; {count} {change}" for change, count in changes.most_common())
    click.echo(f"{changes.total()} of {replayed} decisions changed{tally}.", err=as_json)
    return changes.total()


def _candidate(config: Config, path: Path | None) -> Config:
    if path is None:
        return config
    if not path.is_dir():
        return load_config(path, need_environment=False)
    source = config.policy.model_copy(update={"dir": path.absolute()})
    return config.model_copy(update={"policy": source})


async def _decide(policy: Policy, facts: PolicyInput) -> Decision:
    try:
        return await policy.decide(facts)
    except Unavailable as error:
        return Decision("deny", deny=(Reason("error", " ".join(error.__notes__)),))


def _outcome(decision: Decision) -> tuple[object, ...]:
    approvals = decision.approvals if decision.verdict == "hold" else 0
    return decision.verdict, approvals, {w.tool for w in decision.withhold}, set(decision.warn)


def _as_under(config: Config, facts: PolicyInput) -> PolicyInput:
    """The facts, with those that come from the configuration taken from this one."""
    agent = config.agents.get(facts.agent)
    if agent and facts.call:
        return replace(facts, call=_call(config, agent, facts.call, facts.door))
    if agent and facts.request:
        return replace(facts, request=_request(config, agent, facts.request))
    return facts


def _call(config: Config, agent: Agent, call: CallFacts, door: str) -> CallFacts:
    rule = tool_rule(config, agent, call.name)
    settings = rule.model_dump(mode="json", by_alias=True)
    hinted = door == "tool" and any(server.trust_hints for server in config.mcp_servers.values())
    if hinted and "risk" not in rule.model_fields_set and call.rule["risk"] == "read":
        settings["risk"] = "read"
    sources = call.sources
    if any(settings[name] != call.rule.get(name) for name in _TRACED_BY):
        # The conversation is gone, but each traced value still stands for the text it was in.
        texts = [
            Origin(origin=source.origin, text=str(source.value), tool=source.tool)
            for source in sources
            if source.origin != "none" and source.origin != "allowlist"
        ]
        sources, _ = Tracer(texts).trace(call.args, rule)
    unrestored = tuple(
        value
        for value in call.unrestored
        if value.cause != "not_revealed" or value.type not in rule.reveal
    )
    parsed = parse_arguments(rule, call.args)
    return replace(call, rule=settings, parsed=parsed, sources=sources, unrestored=unrestored)


def _request(config: Config, agent: Agent, request: RequestFacts) -> RequestFacts:
    def actions(tool: str | None) -> dict[str, str]:
        rule = injection_rule(agent, tool_rule(config, agent, tool)) if tool else agent.injection
        return rule.model_dump()

    tools = [
        replace(t, injection_action=actions(t.name)["tool_description"]) for t in request.tools
    ]
    injections = [replace(i, action=actions(i.tool)[i.channel]) for i in request.injections]
    model = request.model
    if model and (entry := model_for(config, model.name)):
        priced = model.priced or tariff_for(entry, entry.model or model.name) is not None
        model = replace(model, in_house=entry.in_house, priced=priced)
    return replace(request, model=model, tools=tuple(tools), injections=tuple(injections))
