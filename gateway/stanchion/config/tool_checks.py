"""Tool rules that could never work, and tool names that lead nowhere."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from stanchion.config.agents import Agent
from stanchion.config.lookup import matches, policy_name, tool_rule
from stanchion.config.problems import Place, Remark, did_you_mean
from stanchion.config.root import Config
from stanchion.config.tools import ToolRule


def check_tools(config: Config) -> Iterator[Remark]:
    allowed = [entry for agent in config.agents.values() for entry in agent.tools]
    rules = [
        *config.tools.values(),
        *(r for a in config.agents.values() for r in a.tool_rules.values()),
    ]
    helpers = [name for rule in rules for name in _helpers(rule)]
    for name in config.tools:
        yield from _used(("tools", name), name, [*allowed, *helpers])
    for agent_name, agent in config.agents.items():
        place = ("agents", agent_name)
        for name in agent.tool_rules:
            yield from _used((*place, "tool_rules", name), name, [*agent.tools, *helpers])
        declared = [*config.tools, *agent.tool_rules]
        for index, entry in enumerate(agent.tools):
            yield from _allowed((*place, "tools", index), entry, [*declared, *config.http_tools])
        for name in dict.fromkeys([*declared, *agent.tools]):
            if matches(name, agent.tools):
                rule = tool_rule(config, agent, name)
                written = _place_of(config, agent_name, name)
                yield from _releasable(config, agent_name, name, rule, written)
                yield from _workable(agent_name, agent, rule, written)
                yield from _recoverable(config, agent, rule, written)


def overlaps(name: str, entries: Iterable[str]) -> bool:
    """Whether a name or glob and one of the entries could mean the same tool."""
    return any(_overlap(name, entry) for entry in entries)


def _overlap(one: str, other: str) -> bool:
    if "*" in one and "*" in other:
        starts = sorted((one.partition("*")[0], other.partition("*")[0]), key=len)
        ends = sorted((one.rpartition("*")[2], other.rpartition("*")[2]), key=len)
        return starts[1].startswith(starts[0]) and ends[1].endswith(ends[0])
    return matches(one, [other]) or matches(other, [one])


def _place_of(config: Config, agent: str, name: str) -> Place:
    if name in config.agents[agent].tool_rules:
        return ("agents", agent, "tool_rules", name)
    if name in config.tools:
        return ("tools", name)
    return ("agents", agent, "tools", config.agents[agent].tools.index(name))


def _used(place: Place, name: str, allowed: Iterable[str]) -> Iterator[Remark]:
    if policy_name(name) != name:
        yield _prefixed(place, name)
    elif not overlaps(name, allowed):
        fix = did_you_mean(name, allowed, "Add it to an agent's `tools`, or remove it.")
        yield Remark(place, f"matches no tool that an agent may use. {fix}", warning=True)


def _allowed(place: Place, entry: str, declared: list[str]) -> Iterator[Remark]:
    if policy_name(entry) != entry:
        yield _prefixed(place, entry)
    elif not overlaps(entry, declared) and (close := get_close_matches(entry, declared, 1, 0.85)):
        message = f"`{entry}` matches nothing under `tools`. Did you mean `{close[0]}`?"
        yield Remark(place, message, warning=True)


def _prefixed(place: Place, name: str) -> Remark:
    message = f"`{name}` matches nothing: policy drops that prefix. Write `{policy_name(name)}`."
    return Remark(place, message, warning=True)


def _releasable(
    config: Config, agent: str, name: str, rule: ToolRule, place: Place
) -> Iterator[Remark]:
    if rule.risk == "read" or (rule.risk == "write" and rule.approval == "never"):
        return
    oidc = config.admin.oidc
    if oidc and any(group.may_decide(agent, name) for group in oidc.groups.values()):
        return
    approvers = sum(approver.may_decide(agent, name) for approver in config.approvers.values())
    if rule.risk == "critical" and approvers < 2:
        cause = f"`{name}` is critical and needs two approvers, but {agent} has {approvers}"
        fix = "Add one under `approvers`."
    elif not approvers:
        cause = f"`{name}` counts as a write, and no approver could release it for {agent}"
        fix = "Add one under `approvers`, or set `risk: read` or `approval: never` under `tools`."
    else:
        return
    declared = not rule.model_fields_set.isdisjoint({"risk", "approval"})
    always_held = rule.risk == "critical" or rule.approval == "always"
    certain = declared and always_held and config.agents[agent].mode == "enforce"
    yield Remark(place, f"{cause}. {fix}", warning=not certain)


def _workable(name: str, agent: Agent, rule: ToolRule, place: Place) -> Iterator[Remark]:
    for requirement in rule.requirements:
        if not matches(requirement.tool, agent.tools):
            fix = did_you_mean(requirement.tool, agent.tools, "Add it to that agent's `tools`.")
            message = f"requires `{requirement.tool}`, which {name} may not use. {fix}"
            yield Remark(place, message, warning=True)
    if agent.user is None and any(a.is_user or a.roles for a in rule.arguments.values()):
        fix = f"Set agents.{name}.user."
        message = f"has a rule about the end user, and {name} identifies none. {fix}"
        yield Remark(place, message, warning=True)


def _helpers(rule: ToolRule) -> list[str]:
    """The tools that the gateway calls by itself, which need no entry in an allowlist."""
    named = (rule.lookup, rule.compensate)
    return [helper if isinstance(helper, str) else helper.tool for helper in named if helper]


def _recoverable(config: Config, agent: Agent, rule: ToolRule, place: Place) -> Iterator[Remark]:
    for name in _helpers(rule):
        if not config.mcp_servers and name not in config.http_tools:
            fix = did_you_mean(name, config.http_tools, "Add it under `http_tools`.")
            yield Remark(place, f"the gateway has no tool `{name}` to call. {fix}")
    if rule.lookup is None:
        return
    if not (rule.lookup.arguments or rule.idempotency_key):
        fix = "Give it `arguments`, or give the tool an `idempotency_key`."
        yield Remark((*place, "lookup"), f"has nothing to look up. {fix}")
    reader = tool_rule(config, agent, rule.lookup.tool)
    hinted = "risk" not in reader.model_fields_set and any(
        server.trust_hints for server in config.mcp_servers.values()
    )
    if reader.risk != "read" and not hinted:
        fix = f"Give `{rule.lookup.tool}` `risk: read` under `tools`."
        yield Remark((*place, "lookup"), f"runs unasked, so it must be a read. {fix}")
