"""The OpenAI Agents SDK and LangGraph, given nothing but the gateway's URL and key."""

import re
import sys
from pathlib import Path

import agents
import pytest
from agents.mcp import MCPServerStreamableHttp
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from openai import AsyncOpenAI

from support.model import Say, ToolCall

PRESET = "openai-agents"
DIRECTORY = [sys.executable, str(Path(__file__).with_name("directory_server.py"))]
MORE = {"mcp_servers": {"directory": {"command": DIRECTORY}}}
EMAIL = "maria.lopez@example.org"
QUESTION = f"Refund the last order of {EMAIL}."
ANSWER = f"Refunded. {EMAIL} has been told."


def stand_in(seen):
    return re.search(r"<EMAIL_ADDRESS_\w+>", seen.said[0])[0]


class Shop:
    def __init__(self, model):
        self.model, self.ran = model, []

        def lookup_order(email: str) -> str:
            """Find a customer's last order."""
            self.ran.append(email)
            return f"Order A-17 belongs to {email}."

        def refund(order: str) -> str:
            """Refund an order."""
            self.ran.append(order)
            return "Refunded."

        self.tools = [lookup_order, refund]
        model.say(
            lambda seen: Say(calls=[ToolCall("lookup_order", {"email": stand_in(seen)})]),
            Say("One moment.", [ToolCall("refund", {"order": "A-17"})]),
            lambda seen: ANSWER.replace(EMAIL, stand_in(seen)),
        )

    def check(self, answer):
        assert answer == ANSWER
        assert self.ran == [EMAIL, "A-17"]
        assert not any(EMAIL in seen.text for seen in self.model.requests)


@pytest.fixture
def shop(model):
    return Shop(model)


@pytest.fixture(autouse=True)
def environment(gateway, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{gateway.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", gateway.key)
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    agents.set_tracing_disabled(True)


async def run(agent, *, stream=False, responses=True, **options):
    # The SDK's shared client would outlive this test's event loop.
    provider = agents.OpenAIProvider(openai_client=AsyncOpenAI(), use_responses=responses)
    config = agents.RunConfig(model_provider=provider)
    if not stream:
        return (await agents.Runner.run(agent, QUESTION, run_config=config, **options)).final_output
    result = agents.Runner.run_streamed(agent, QUESTION, run_config=config, **options)
    assert [event async for event in result.stream_events()]
    return result.final_output


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("responses", [False, True])
async def test_agents_sdk(shop, approving, responses, stream):
    agent = agents.Agent("desk", model="gpt-4o", tools=list(map(agents.function_tool, shop.tools)))
    with approving("refund"):
        shop.check(await run(agent, stream=stream, responses=responses))


async def test_agents_sdk_hands_off(model):
    billing = agents.Agent("billing", model="gpt-4o", instructions="You handle refunds.")
    model.say(Say(calls=[ToolCall("transfer_to_billing")]), "Billing here.")
    assert await run(agents.Agent("desk", model="gpt-4o", handoffs=[billing])) == "Billing here."


async def test_agents_sdk_with_history_at_the_provider(model, shop, approving):
    model.queue[-1] = "Refunded."
    agent = agents.Agent("desk", model="gpt-4o", tools=list(map(agents.function_tool, shop.tools)))
    with approving("refund"):
        assert await run(agent, auto_previous_response_id=True) == "Refunded."
    assert shop.ran == [EMAIL, "A-17"]
    assert model.last.body["previous_response_id"]


async def test_agents_sdk_through_both_doors(gateway, model):
    model.say(lambda seen: Say(calls=[ToolCall("get_team", {"email": stand_in(seen)})]), "Done.")
    settings = {"url": f"{gateway.url}/mcp", "headers": {"Authorization": f"Bearer {gateway.key}"}}
    async with MCPServerStreamableHttp(settings, client_session_timeout_seconds=60) as server:
        assert await run(agents.Agent("desk", model="gpt-4o", mcp_servers=[server])) == "Done."
    assert f"{stand_in(model.last)} is in team 11" in model.last.results[0]
    assert EMAIL not in model.last.text


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("responses", [False, True])
def test_langgraph(gateway, shop, approving, responses, stream):
    tools = list(map(tool, shop.tools))
    chat = ChatOpenAI(model="gpt-4o", use_responses_api=responses, streaming=stream)
    chat = chat.bind_tools(tools)
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [chat.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode(tools))
    graph.add_edge(START, "model").add_edge("tools", "model")
    graph.add_conditional_edges("model", tools_condition)
    with approving("refund") as held:
        shop.check(graph.compile().invoke({"messages": [QUESTION]})["messages"][-1].text)
    # It sends no session header, and its three requests are still one session.
    steps = gateway.timeline(held[0]["session"])
    assert sum(step["kind"] == "model" for step in steps) == 3
