"""Mistakes that show only when one section is held against another."""

import re
from collections.abc import Iterable, Iterator

from stanchion.config.agents import Agent
from stanchion.config.lookup import key_hash, key_hashes, matches, model_for
from stanchion.config.models import Model
from stanchion.config.problems import Place, Remark, did_you_mean
from stanchion.config.root import Config
from stanchion.config.tool_checks import check_tools
from stanchion.config.tools import ToolRule
from stanchion.detect.pii.types import KNOWN_TYPES

_PROVIDERS = ("", "api.openai.com", "api.anthropic.com")
_NEW_KEY = "`stanchion keys new` makes one."


def cross_check(config: Config) -> Iterator[Remark]:
    if not (config.models or config.mcp_servers or config.http_tools):
        yield Remark((), "there is no upstream. Add one under models, mcp_servers or http_tools.")
    if not config.agents:
        yield Remark(("agents",), "is empty, so nobody could come in. Add an agent.")
    if config.listen == config.admin.listen and config.listen.port:
        place = ("admin", "listen") if "listen" in config.admin.model_fields_set else ("listen",)
        yield Remark(place, "agents and the console cannot share a port. Change one of them.")
    yield from _credentials(config)
    for name, model in config.models.items():
        yield from _model(config, ("models", name), model)
    for name, agent in config.agents.items():
        yield from _agent(config, ("agents", name), agent)
    yield from _data_types(config)
    yield from check_tools(config)


def _credentials(config: Config) -> Iterator[Remark]:
    owners: dict[str, Place] = {}
    for place, digest in _credential_hashes(config):
        first = owners.setdefault(digest, place)
        if digest == key_hash(""):
            yield Remark(place, f"is empty. {_NEW_KEY}")
        elif first[:2] != place[:2]:
            other = f"{first[0]}.{first[1]}"
            yield Remark(place, f"is the same as that of {other}. Each needs its own: {_NEW_KEY}")
    for name, approver in config.approvers.items():
        if approver.token is None and not approver.token_sha256 and not config.admin.oidc:
            yield Remark(("approvers", name), f"needs a token or token_sha256. {_NEW_KEY}")


def _credential_hashes(config: Config) -> Iterator[tuple[Place, str]]:
    for name, agent in config.agents.items():
        field = "key" if "key" in agent.model_fields_set else "key_sha256"
        for digest in key_hashes(agent):
            yield ("agents", name, field), digest
    for name, approver in config.approvers.items():
        if approver.token is not None:
            yield ("approvers", name, "token"), key_hash(approver.token.get_secret_value())
        if approver.token_sha256:
            yield ("approvers", name, "token_sha256"), approver.token_sha256.lower()


def _model(config: Config, place: Place, model: Model) -> Iterator[Remark]:
    for index, fallback in enumerate(model.fallbacks):
        yield from _known_model(config, (*place, "fallbacks", index), fallback)
    host = re.split("/+", model.base_url or "//")[1]
    if host in (str(config.listen), f"localhost:{config.listen.port}"):
        fix = "Name the provider here, or change `listen`."
        yield Remark((*place, "base_url"), f"is the gateway's own address. {fix}")
    credential = model.api_key or model.forward_credential or model.headers or model.litellm
    if host in _PROVIDERS and not credential:
        message = "has no api_key, so the provider will refuse it. Set one, or export its variable."
        yield Remark(place, message, warning=True)


def _agent(config: Config, place: Place, agent: Agent) -> Iterator[Remark]:
    for index, name in enumerate(agent.models):
        if config.models and not any(matches(entry, [name]) for entry in config.models):
            for remark in _known_model(config, (*place, "models", index), name):
                yield remark._replace(warning=True)
    triage, in_house = agent.triage, agent.in_house and agent.in_house.model
    targets = {
        "budget.downgrade.to": agent.budget.downgrade and agent.budget.downgrade.to,
        "in_house.model": in_house,
        "output.judge.model": agent.output.judge and agent.output.judge.model,
        "triage.quick": triage and triage.quick,
        "triage.deep": triage and triage.deep,
        "triage.classifier.model": triage and triage.classifier and triage.classifier.model,
    }
    for setting, target in targets.items():
        if isinstance(target, str):
            yield from _known_model(config, (*place, *setting.split(".")), target)
    if isinstance(in_house, str) and (model := model_for(config, in_house)) and not model.in_house:
        message = f"`{in_house}` is not marked as in-house. Give that model `in_house: true`."
        yield Remark((*place, "in_house", "model"), message)


def _known_model(config: Config, place: Place, name: str) -> Iterator[Remark]:
    if model_for(config, name) is None:
        fix = did_you_mean(name, config.models, "Add it there.")
        yield Remark(place, f"`{name}` is not under `models`. {fix}")


def _data_types(config: Config) -> Iterator[Remark]:
    """A misspelt type would turn a guard off in silence."""
    pii = config.detectors.pii
    labels = pii.classifier.labels.values() if pii.classifier else ()
    known = {*KNOWN_TYPES, *pii.deny, *labels, "REMOVED_INJECTION"}
    may_be_custom = bool(pii.recognizers or pii.nlp_engine)
    for place, name in _types_named(config):
        if name not in known:
            fix = did_you_mean(name.upper(), known)
            if fix or not may_be_custom:
                fix = fix or "Define it under detectors.pii."
                yield Remark(place, f"`{name}` is not a built-in type. {fix}", may_be_custom)


def _types_named(config: Config) -> Iterator[tuple[Place, str]]:
    yield from _revealed(("tools",), config.tools.items())
    for name, agent in config.agents.items():
        yield from _revealed(("agents", name, "tool_rules"), agent.tool_rules.items())
        for kind in agent.pii.types:
            yield ("agents", name, "pii", "types", kind), kind
        for index, kind in enumerate(agent.in_house.types if agent.in_house else ()):
            yield ("agents", name, "in_house", "types", index), kind


def _revealed(place: Place, rules: Iterable[tuple[str, ToolRule]]) -> Iterator[tuple[Place, str]]:
    for tool, rule in rules:
        for index, kind in enumerate(rule.reveal):
            if not any(matches(known, [kind]) for known in KNOWN_TYPES):
                yield (*place, tool, "reveal", index), kind
