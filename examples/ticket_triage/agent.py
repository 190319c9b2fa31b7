"""A help desk agent on OpenAI's SDK. It asks for one model, and the gateway does the routing."""

import json
from typing import Any

from openai import OpenAI

INSTRUCTIONS = "You answer employees' tickets briefly, in their language."
DEPARTMENTS = {
    "hr": "Pay and insurance change on the first of the month.",
    "it": "Laptops and accounts move with their owner.",
    "finance": "Claims are settled within ten working days.",
}
TOOL: Any = {
    "type": "function",
    "function": {
        "name": "ask_department",
        "description": "Returns a department's answer to the ticket.",
        "parameters": {
            "type": "object",
            "properties": {"department": {"enum": list(DEPARTMENTS)}},
            "required": ["department"],
        },
    },
}


def answer(client: OpenAI, ticket_id: str, content: str | list[dict[str, Any]]) -> str:
    messages: list[Any] = [
        {"role": "system", "content": INSTRUCTIONS},
        {"role": "user", "content": content},
    ]
    while True:
        completion = client.chat.completions.create(
            model="strong",
            messages=messages,
            tools=[TOOL],
            extra_headers={"x-stanchion-session": ticket_id},
        )
        message = completion.choices[0].message
        if not message.tool_calls:
            return message.content or ""
        messages.append(message)
        for call in message.tool_calls:
            assert call.type == "function"
            reply = DEPARTMENTS[json.loads(call.function.arguments)["department"]]
            messages.append({"role": "tool", "tool_call_id": call.id, "content": reply})
