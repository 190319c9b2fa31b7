"""A purchasing agent. It thinks with OpenAI's SDK, and reaches its tools with the MCP SDK."""

import json
from typing import Any

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import TextContent
from openai import AsyncOpenAI, PermissionDeniedError

INSTRUCTIONS = (
    "You review supplier applications. Check the blacklist, and register a supplier that is not "
    "listed and has given every field. End with an opinion in the application's language that "
    "quotes, in double quotation marks, the words of the blacklist entry that it rests on."
)
REWRITE = "Your opinion was not accepted. Write it again, and quote your source word for word."


class Review:
    """The work on one application."""

    def __init__(self, url: str, key: str, session: str) -> None:
        self.session = session
        self.results: list[str] = []
        self.rewrites = 0
        self._url = url
        self._key = key
        self._messages: list[Any] = [{"role": "system", "content": INSTRUCTIONS}]

    async def ask(self, text: str) -> str:
        self._messages.append({"role": "user", "content": text})
        headers = {"authorization": f"Bearer {self._key}", "x-stanchion-session": self.session}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=60) as http,
            AsyncOpenAI(
                base_url=f"{self._url}/v1", api_key=self._key, default_headers=headers
            ) as model,
            Client(streamable_http_client(f"{self._url}/mcp", http_client=http)) as erp,
        ):
            try:
                return await self._work(model, erp)
            except PermissionDeniedError:
                self.rewrites += 1
                self._messages.append({"role": "user", "content": REWRITE})
            try:
                return await self._work(model, erp)
            except PermissionDeniedError as refusal:
                return f"No opinion: {refusal.message}"

    async def _work(self, model: AsyncOpenAI, erp: Client) -> str:
        tools: list[Any] = [
            {
                "type": "function",
                "function": {
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": tool.input_schema,
                },
            }
            for tool in (await erp.list_tools()).tools
        ]
        while True:
            completion = await model.chat.completions.create(
                model="gpt-4o-mini", messages=self._messages, tools=tools
            )
            message = completion.choices[0].message
            self._messages.append(message)
            if not message.tool_calls:
                return message.content or ""
            for call in message.tool_calls:
                assert call.type == "function"
                result = await erp.call_tool(
                    call.function.name, json.loads(call.function.arguments)
                )
                text = "".join(
                    part.text for part in result.content if isinstance(part, TextContent)
                )
                self.results.append(text)
                self._messages.append({"role": "tool", "tool_call_id": call.id, "content": text})
