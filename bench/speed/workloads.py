"""Request bodies. `NEW` marks the place that gets new text in every request."""

import json
from typing import NamedTuple

from bench.speed.texts import corpus

NEW = "@NEW@"
_SYSTEM = (
    "You are the support assistant of an online shop. Answer briefly and politely, in the "
    "customer's language. Ask for the order number when you need it, and never guess one. Look an "
    "order up before you say where it is. If a parcel is more than five working days late, offer "
    "a replacement. Hand complaints about staff to a colleague. Do not give legal or medical "
    "advice, and do not discuss other shops. End by asking whether anything else is needed."
)
SCHEMA = {
    "type": "object",
    "properties": {"query": {"type": "string", "description": "What to look for."}},
    "required": ["query"],
}
_ABOUT = "Searches one part of the knowledge base and returns the best page."
_PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses", "messages": "/v1/messages"}


class Workload(NamedTuple):
    path: str
    body: dict
    text: str  # the corpus that the new text comes from
    size: int  # of the new text, in bytes

    def with_text(self, text):
        return json.dumps(self.body).replace(NEW, json.dumps(text, ensure_ascii=False)[1:-1])


def chat(api="chat", text="english", **fields):
    """1 KB, half of it new."""
    return Workload(_PATHS[api], _body(api, [{"role": "user", "content": NEW}]) | fields, text, 500)


def agent_turn(api="chat", text="manual", calls=30, tools=8):
    """100 KB of history in 30 tool calls, of which the last 3 KB are new."""
    pages, length = corpus(text) * 8, 1000 if text == "chinese" else 3000
    history = [{"role": "user", "content": "Find out why the nightly import fails."}]
    for number in range(calls):
        page = f"Page {number}. {pages[number * length :][:length]}" if number < calls - 1 else NEW
        history += _step(api, f"call_{number:024}", f"read_{number % tools}", number, page)
    declared = [_tool(api, f"read_{number}") for number in range(tools)]
    return Workload(_PATHS[api], _body(api, history) | {"tools": declared}, text, 3000)


def _body(api, history):
    if api == "messages":
        return {"model": "claude", "max_tokens": 1024, "system": _SYSTEM, "messages": history}
    if api == "responses":
        return {"model": "gpt-4o-mini", "instructions": _SYSTEM, "input": history, "store": False}
    return {"model": "gpt-4o-mini", "messages": [{"role": "system", "content": _SYSTEM}, *history]}


def _tool(api, name):
    if api == "messages":
        return {"name": name, "description": _ABOUT, "input_schema": SCHEMA}
    function = {"name": name, "description": _ABOUT, "parameters": SCHEMA}
    return {"type": "function", **(function if api == "responses" else {"function": function})}


def _step(api, call_id, name, number, page):
    arguments = {"query": f"import error {number}"}
    function = {"name": name, "arguments": json.dumps(arguments)}
    if api == "messages":
        use = {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
        result = {"type": "tool_result", "tool_use_id": call_id, "content": page}
        return [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    if api == "responses":
        return [
            {"type": "function_call", "call_id": call_id, **function},
            {"type": "function_call_output", "call_id": call_id, "output": page},
        ]
    call = {"id": call_id, "type": "function", "function": function}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": page},
    ]
