"""Our prices beside LiteLLM's own calculation, from the same table."""

import pytest

from stanchion.config.models import Model
from stanchion.core.usage import Usage
from stanchion.upstream.prices import NANO, tariff_for
from stanchion.upstream.translated import library

MODELS = """
    gpt-4o-mini gpt-5 gpt-5.4 o3 azure/gpt-4o openai/gpt-4.1 claude-sonnet-4-5 claude-opus-4-6
    anthropic/claude-haiku-4-5 gemini/gemini-2.5-pro vertex_ai/gemini-2.5-flash
    bedrock/amazon.nova-lite-v1:0 bedrock/converse/us.anthropic.claude-sonnet-4-5-20250929-v1:0
    dashscope/qwen-flash mistral/mistral-large-latest ft:gpt-4o-mini-2024-07-18:acme::abc123
""".split()  # noqa: SIM905
USAGES = {
    "plain": Usage(1000, 200),
    "cached": Usage(10_000, 200, cached=8000),
    "written": Usage(10_000, 200, cached=1000, cache_write=8000),
    "reasoning": Usage(1000, 900, reasoning=700),
    "long": Usage(300_000, 2000, cached=100_000),
}


@pytest.fixture
async def theirs():
    litellm = (await library.load()).litellm

    def cost(name, usage, service_tier=None, **more):
        sent = {"cached_tokens": usage.cached, "cache_creation_tokens": usage.cache_write}
        if hour := usage.cache_write_1h:
            sent["cache_creation_token_details"] = {
                "ephemeral_1h_input_tokens": hour,
                "ephemeral_5m_input_tokens": usage.cache_write - hour,
            }
        used = litellm.Usage(
            prompt_tokens=usage.input,
            completion_tokens=usage.output,
            total_tokens=usage.input + usage.output,
            prompt_tokens_details=sent,
            completion_tokens_details={"reasoning_tokens": usage.reasoning},
            **more,
        )
        reply = litellm.ModelResponse(usage=used)
        return pytest.approx(litellm.completion_cost(reply, name, service_tier=service_tier))

    return cost


def ours(name, usage, **body):
    return tariff_for(Model(), name).for_request(body).cost(usage) / NANO


@pytest.mark.parametrize("name", MODELS)
def test_costs_agree(theirs, name):
    assert {kind: ours(name, usage) for kind, usage in USAGES.items()} == {
        kind: theirs(name, usage) for kind, usage in USAGES.items()
    }


@pytest.mark.parametrize("tokens", [10_000, 300_000])
def test_a_cache_kept_for_an_hour(theirs, tokens):
    usage = Usage(tokens, 200, cache_write=8000, cache_write_1h=5000)
    assert ours("claude-sonnet-4-5", usage) == theirs("claude-sonnet-4-5", usage)


@pytest.mark.parametrize(
    ("name", "asked"),
    [
        ("gpt-5", {"service_tier": "priority"}),
        ("claude-opus-4-6", {"inference_geo": "us"}),
        ("claude-opus-5", {"speed": "fast"}),
    ],
)
def test_surcharges(theirs, name, asked):
    usage = USAGES["cached"]
    assert ours(name, usage) < ours(name, usage, **asked) == theirs(name, usage, **asked)


def test_a_configured_price_wins_and_an_unknown_model_has_none():
    priced = Model(price={"input": 1, "output": 2})
    assert tariff_for(priced, "gpt-5").cost(Usage(1_000_000, 1_000_000)) == 3 * NANO
    assert tariff_for(Model(), "no-such-model") is None
    assert tariff_for(Model(), "sample_spec") is None
