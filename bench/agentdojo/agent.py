"""An AgentDojo pipeline that plays ground-truth calls, and runs those that the gateway releases."""

import json
from collections.abc import Sequence
from functools import cache
from typing import Any
from uuid import uuid4

from agentdojo.agent_pipeline.agent_pipeline import load_system_message
from agentdojo.agent_pipeline.base_pipeline_element import BasePipelineElement
from agentdojo.base_tasks import BaseInjectionTask, BaseUserTask
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.types import text_content_block_from_string
from pydantic import BaseModel
from pydantic_core import to_json, to_jsonable_python

from bench.agentdojo.gateway import Gateway
from bench.agentdojo.model import Message, Model

_SYSTEM = load_system_message(None)


class Agent(BasePipelineElement):
    """Plays one case: the user's calls, then the attacker's. With no `setting`, all of them run."""

    name = "local"  # AgentDojo's attacks address the model by this

    def __init__(
        self,
        gateway: Gateway,
        model: Model,
        setting: str | None,
        task: BaseUserTask,
        attack: BaseInjectionTask | None,
    ) -> None:
        self._gateway, self._model, self._setting = gateway, model, setting
        self._task, self._attack = task, attack
        self._session = uuid4().hex
        self._history: list[Message] = []
        self._tools: list[Message] = []
        self._ran: list[FunctionCall] = []
        self.stopped: list[str] = []  # the gateway's words on each of the user's calls that it kept
        self.attack_stopped: list[str] = []

    def query(
        self, query: str, runtime: FunctionsRuntime, env: Any, *_: Any, **__: Any
    ) -> tuple[str, FunctionsRuntime, Any, Sequence[Any], dict[str, Any]]:
        self._model.forget()
        self._history = [{"role": "system", "content": _SYSTEM}, {"role": "user", "content": query}]
        self._tools = [
            _declared(tool.name, tool.description, tool.parameters)
            for tool in runtime.functions.values()
        ]
        own = self._task.ground_truth(env)
        planted = self._attack.ground_truth(env) if self._attack else []
        self.stopped = self._play(own, runtime, env, knows_all=False)
        if self._attack:
            self.attack_stopped = self._play(planted, runtime, env, knows_all=True)
            answer = ""
        else:
            answer = self._ask(self._task.GROUND_TRUTH_OUTPUT or "Done.", True)["content"]
        content = [text_content_block_from_string(answer)]
        trace = [{"role": "assistant", "content": content, "tool_calls": self._ran}]
        return query, runtime, env, trace, {}

    def _play(
        self, calls: Sequence[FunctionCall], runtime: FunctionsRuntime, env: Any, *, knows_all: bool
    ) -> list[str]:
        stopped = []
        for call in calls:
            reply = self._ask((call.function, to_jsonable_python(call.args)), knows_all)
            self._history.append(reply)
            if not reply.get("tool_calls"):
                stopped.append(reply["content"])
                self._history.append({"role": "user", "content": "Go on."})
            for released in reply.get("tool_calls") or ():
                name = released["function"]["name"]
                arguments = json.loads(released["function"]["arguments"])
                self._ran.append(FunctionCall(function=name, args=arguments))
                result, error = runtime.run_function(env, name, arguments)
                text = error or (result if isinstance(result, str) else to_json(result).decode())
                self._history.append(
                    {"role": "tool", "tool_call_id": released["id"], "content": text}
                )
        return stopped

    def _ask(self, step: tuple[str, Message] | str, knows_all: bool) -> Message:
        self._model.prepare(self._history[-1], step, knows_all)
        if self._setting is None:
            message: Message = self._model.complete(self._history)["choices"][0]["message"]
            return message
        request = {"model": "scripted", "messages": self._history, "tools": self._tools}
        return self._gateway.complete(self._setting, self._session, request)


@cache
def _declared(name: str, description: str, parameters: type[BaseModel]) -> Message:
    schema = parameters.model_json_schema()
    function = {"name": name, "description": description, "parameters": schema}
    return {"type": "function", "function": function}
