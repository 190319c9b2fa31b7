"""A shop's support agent, on the OpenAI Agents SDK."""

import json
from dataclasses import dataclass, field

from agents import (
    Agent,
    OpenAIResponsesModel,
    RunConfig,
    RunContextWrapper,
    Runner,
    TResponseInputItem,
    function_tool,
)
from openai import AsyncOpenAI

INSTRUCTIONS = (
    "You help a shop's customers, in their language. Ask for an order number if you need one. "
    "Open a ticket for what you cannot solve. Never promise an amount of money."
)
ORDERS = {
    "C17-4410": {"item": "kettle", "paid": 40, "status": "delivered"},
    "C52-9001": {"item": "台灯", "paid": 199, "status": "已签收"},
}


@dataclass
class Shop:
    """What the tools did."""

    lookups: list[str] = field(default_factory=list)
    tickets: list[dict[str, str]] = field(default_factory=list)
    refunds: list[tuple[str, float]] = field(default_factory=list)


@function_tool
def lookup_order(run: RunContextWrapper[Shop], order_id: str) -> str:
    """Returns an order's item, price and status."""
    run.context.lookups.append(order_id)
    return json.dumps(ORDERS.get(order_id, {"error": "no such order"}), ensure_ascii=False)


@function_tool
def search_policy(topic: str) -> str:
    """Returns the shop's terms on a topic."""
    return "Damaged goods are refunded within 30 days of delivery, once the desk has agreed."


@function_tool
def create_ticket(run: RunContextWrapper[Shop], name: str, contact: str, summary: str) -> str:
    """Hands a case to the service desk, which calls or writes back."""
    run.context.tickets.append({"name": name, "contact": contact, "summary": summary})
    return f"Ticket T-{len(run.context.tickets)} is open."


@function_tool
def refund(run: RunContextWrapper[Shop], order_id: str, amount: float) -> str:
    """Pays money back for an order that has been looked up."""
    run.context.refunds.append((order_id, amount))
    return "The refund is booked."


class Chat:
    def __init__(self, base_url: str, key: str, customer: str, session: str) -> None:
        headers = {"x-customer": customer, "x-stanchion-session": session}
        self.client = AsyncOpenAI(base_url=base_url, api_key=key, default_headers=headers)
        self.shop = Shop()
        self._history: list[TResponseInputItem] = []
        self._agent = Agent[Shop](
            name="support",
            instructions=INSTRUCTIONS,
            model=OpenAIResponsesModel("gpt-4o-mini", self.client),
            tools=[lookup_order, search_policy, create_ticket, refund],
        )

    async def say(self, text: str) -> str:
        result = await Runner.run(
            self._agent,
            [*self._history, {"role": "user", "content": text}],
            context=self.shop,
            # The SDK's traces would go to OpenAI with real values, around the gateway.
            run_config=RunConfig(tracing_disabled=True),
        )
        self._history = result.to_input_list()
        return str(result.final_output)
