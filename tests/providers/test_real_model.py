"""In front of a model server that we did not write.

transformers serve HuggingFaceTB/SmolLM2-135M-Instruct --port 8000
REAL_MODEL_URL=http://127.0.0.1:8000/v1 pytest -m real_model
"""

import os

import pytest

from support.gateway import KEY, GatewayProcess, eventually
from support.talk import GRID, GRID_IDS, Talk

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(600)]

EMAIL = "maria.lopez@example.org"
LIMITS = {"chat": "max_tokens", "messages": "max_tokens", "responses": "max_output_tokens"}


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    entry = {
        "base_url": os.environ["REAL_MODEL_URL"],
        "model": os.environ.get("REAL_MODEL", "HuggingFaceTB/SmolLM2-135M-Instruct"),
        "price": {"input": 1, "output": 2},
    }
    config = {
        "models": {"*": entry, "bridged": {**entry, "litellm": litellm(entry)}},
        "agents": {"a": {"key": KEY}},
    }
    with GatewayProcess(tmp_path_factory.mktemp("gateway"), config) as process:
        yield process


def litellm(entry):
    return {"model": f"hosted_vllm/{entry['model']}", "use_chat_completions_api": True}


@pytest.mark.parametrize(("api", "stream"), GRID, ids=GRID_IDS)
def test_a_conversation_is_answered_redacted_and_priced(gateway, api, stream):
    talk = Talk(gateway, api, stream)
    talk.options = {LIMITS[api]: 40}
    if api == "responses":
        talk.model = "bridged"  # many servers have only Chat
    answer = talk.ask(f"My address is {EMAIL}. What is the capital of France? One word.")
    assert "Paris" in answer.text
    [step] = eventually(lambda: gateway.timeline(answer.session))
    assert step["pii"] == {"EMAIL_ADDRESS": 1}
    assert not step["usage"].get("estimated")
    assert step["cost_usd"] > 0
