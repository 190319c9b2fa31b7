"""Default denial, deny precedence and order independence, on random inputs to the real OPA."""

import random

from msgspec.structs import replace

from stanchion.policy.facts import Repeats, SessionFacts, Source, Unrestored
from support.policy import RULES, call, configure, running

RISKS = ["read", "write", "critical"]
APPROVALS = ["always", "untrusted", "never"]
ORIGINS = ["operator", "user", "trusted_tool", "untrusted_tool", "allowlist", "none"]
TOOLS = {
    f"{prefix}_{risk}_{approval}": {"risk": risk, "approval": approval, "destinations": ["to"]}
    for prefix in ("ok", "off")
    for risk in RISKS
    for approval in APPROVALS
}
CUSTOM = [
    f'{verdict} contains "{verdict} {number}" if "{verdict} {number}" in input.call.args.fire'
    for verdict in ("deny", "hold", "warn")
    for number in range(3)
]
SETTINGS = {"tools": TOOLS, "agents": {"bot": {"key": "k", "tools": ["ok_*"]}}}
STRICTNESS = ["allow", "hold", "deny"]


def random_calls(config, seed, count=150):
    rng = random.Random(seed)

    def rarely():
        return rng.random() < 0.15

    for _ in range(count):
        sources = [Source("to", "x", rng.choice(ORIGINS), destination=True) for _ in range(2)]
        yield call(
            config,
            rng.choice(list(TOOLS)),
            {"to": "x", "fire": [rule.split('"')[1] for rule in CUSTOM if rarely()]},
            session=SessionFacts(rng.random() < 0.5, degraded=rarely(), unknown_outcome=rarely()),
            sources=tuple(sources),
            declared=not rarely(),
            unrestored=(Unrestored("to", "SECRET", "not_revealed"),) * rarely(),
            repeats=Repeats(identical=4 if rarely() else 1),
            granted=rng.random() < 0.5,
        )


async def test_what_is_not_allowed_is_denied_whatever_else_is_true(tmp_path):
    config = configure(tmp_path, **SETTINGS)
    async with running(config) as policy:
        for facts in random_calls(config, seed=1, count=80):
            off_the_list = replace(facts.call, name=facts.call.name.replace("ok_", "off_"))
            for broken in (
                replace(facts, call=off_the_list),
                replace(facts, agent="stranger"),
                replace(facts, call=None),
                replace(facts, call=replace(facts.call, rule={})),
                replace(facts, stage="unheard_of"),
                replace(facts, version=0),
            ):
                assert (await policy.decide(broken)).verdict == "deny", broken


async def test_the_strictest_verdict_wins_and_a_rule_can_only_tighten(tmp_path):
    config = configure(tmp_path / "custom", "\n".join(CUSTOM), **SETTINGS)
    seen = set()
    async with running(configure(tmp_path, **SETTINGS)) as shipped, running(config) as both:
        for facts in random_calls(config, seed=2):
            fired = {name.split()[0] for name in facts.call.args["fire"]} - {"warn"}
            strictest = max({(await shipped.decide(facts)).verdict, *fired}, key=STRICTNESS.index)
            assert (await both.decide(facts)).verdict == strictest
            seen.add(strictest)
    assert seen == set(STRICTNESS)


async def test_the_order_of_rules_files_and_facts_changes_nothing(tmp_path):
    shuffled = random.Random(3).sample(CUSTOM, len(CUSTOM))
    files = {f"{index}.rego": RULES + rule for index, rule in enumerate(shuffled)}
    config = configure(tmp_path / "one", "\n".join(CUSTOM), **SETTINGS)
    reordered = configure(tmp_path / "many", files, **SETTINGS)
    async with running(config) as one, running(reordered) as many:
        for facts in random_calls(config, seed=4):
            backwards = replace(facts, call=replace(facts.call, sources=facts.call.sources[::-1]))
            assert await one.decide(facts) == await many.decide(backwards)
