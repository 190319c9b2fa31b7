"""A server on the official SDK with the fixtures that the MCP conformance suite asks for."""

import json

import anyio
import mcp_types as types
from launch import launch
from mcp.server.lowlevel import Server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
from mcp.shared.exceptions import MCPError
from mcp.shared.subscriptions import PromptsListChanged, ToolsListChanged

PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8"
    "z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
)
IMAGE = {"type": "image", "data": PNG, "mimeType": "image/png"}
AUDIO = {"type": "audio", "data": "UklGRiQAAABXQVZF", "mimeType": "audio/wav"}
ROOTS = {"method": "roots/list", "params": {}}
bus = InMemorySubscriptionBus()


def text(words):
    return {"type": "text", "text": words}


def embedded(uri):
    return {"type": "resource", "resource": {"uri": uri, "mimeType": "text/plain", "text": "Hi."}}


def form(**fields):
    return {"type": "object", "properties": fields}


def elicit(field):
    schema = form(**{field: {"type": "string"}})
    params = {"message": f"Your {field}?", "requestedSchema": schema}
    return {"method": "elicitation/create", "params": params}


def sample(prompt):
    params = {"messages": [{"role": "user", "content": text(prompt)}], "maxTokens": 100}
    return {"method": "sampling/createMessage", "params": params}


def needs(requests, state=None):
    result = {"inputRequests": requests, "requestState": state}
    return types.InputRequiredResult.model_validate(result)


def titled(*values):
    return [{"const": value, "title": value.title()} for value in values]


CONTENT = {
    "test_simple_text": [text("This is a simple text response for testing.")],
    "test_image_content": [IMAGE],
    "test_audio_content": [AUDIO],
    "test_embedded_resource": [embedded("test://embedded-resource")],
    "test_multiple_content_types": [text("Several:"), IMAGE, embedded("test://mixed")],
    "test_logging_tool": [text("Logged.")],
}
FORMS = {
    "test_elicitation": form(username={"type": "string"}, email={"type": "string"}),
    "test_elicitation_sep1034_defaults": form(
        name={"type": "string", "default": "John Doe"},
        age={"type": "integer", "default": 30},
        score={"type": "number", "default": 95.5},
        status={"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
        verified={"type": "boolean", "default": True},
    ),
    "test_elicitation_sep1330_enums": form(
        untitledSingle={"type": "string", "enum": ["option1", "option2"]},
        titledSingle={"type": "string", "oneOf": titled("value1", "value2")},
        legacyEnum={"type": "string", "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"]},
        untitledMulti={"type": "array", "items": {"type": "string", "enum": ["option1"]}},
        titledMulti={"type": "array", "items": {"anyOf": titled("value1", "value2")}},
    ),
}
# For each tool, its rounds: the input that it asks for, and the state that it gives out.
ROUNDS = {
    "test_streaming_elicitation": [({"user_name": elicit("name")}, None)],
    "test_input_required_result_elicitation": [({"user_name": elicit("name")}, None)],
    "test_input_required_result_sampling": [({"capital_question": sample("Capital?")}, None)],
    "test_input_required_result_capabilities": [({"question": sample("Capital?")}, None)],
    "test_input_required_result_list_roots": [({"client_roots": ROOTS}, None)],
    "test_input_required_result_request_state": [({"confirm": elicit("ok")}, "one")],
    "test_input_required_result_tampered_state": [({"confirm": elicit("ok")}, "signed")],
    "test_input_required_result_multiple_inputs": [
        ({"user_name": elicit("name"), "greeting": sample("Greet"), "client_roots": ROOTS}, "all")
    ],
    "test_input_required_result_multi_round": [
        ({"step1": elicit("name")}, "one"),
        ({"step2": elicit("color")}, "two"),
    ],
}
SCHEMAS = {
    "test_sampling": form(prompt={"type": "string"}),
    "test_elicitation": form(message={"type": "string"}),
    "test_custom_header": form(region={"type": "string", "x-mcp-header": "Region"}),
    "json_schema_2020_12_tool": {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$defs": {"address": {"$anchor": "addressDef", **form(city={"type": "string"})}},
        **form(name={"type": "string"}, address={"$ref": "#/$defs/address"}),
        "allOf": [{"anyOf": [{"required": ["name"]}, {"required": ["address"]}]}],
        "if": {"required": ["address"]},
        "then": {"required": ["name"]},
        "else": {"required": []},
        "additionalProperties": False,
    },
}
OTHERS = [
    "test_error_handling",
    "test_tool_with_logging",
    "test_tool_with_progress",
    "test_missing_capability",
    "test_trigger_tool_change",
    "test_trigger_prompt_change",
]
PROMPTS = {
    "test_simple_prompt": [],
    "test_prompt_with_arguments": ["arg1", "arg2"],
    "test_prompt_with_embedded_resource": ["resourceUri"],
    "test_prompt_with_image": [],
    "test_input_required_result_prompt": [],
}
RESOURCES = {
    "test://static-text": {"mimeType": "text/plain", "text": "Static text."},
    "test://static-binary": {"mimeType": "image/png", "blob": PNG},
    "test://watched-resource": {"mimeType": "text/plain", "text": "Watched."},
}


def next_round(rounds, params):
    states = [state for _, state in rounds]
    if params.request_state and params.request_state not in states:
        raise MCPError(types.INVALID_PARAMS, "The state was tampered with.")
    at = states.index(params.request_state) if params.request_state else 0
    at += rounds[at][0].keys() <= (params.input_responses or {}).keys()
    return needs(*rounds[at]) if at < len(rounds) else None


async def list_tools(ctx, params):
    tools = [
        {"name": name, "description": "A fixture.", "inputSchema": SCHEMAS.get(name, form())}
        for name in {**CONTENT, **FORMS, **ROUNDS, **SCHEMAS, **dict.fromkeys(OTHERS)}
    ]
    return types.ListToolsResult.model_validate({"tools": tools})


async def call_tool(ctx, params):
    name, session, id = params.name, ctx.session, ctx.request_id
    content = CONTENT.get(name, [text("Done, state-ok.")])
    if name in ROUNDS and (more := next_round(ROUNDS[name], params)):
        return more
    if name in FORMS:
        answer = await session.elicit_form("Please answer.", FORMS[name], id)
        content = [text(f"Elicitation completed: action={answer.action}")]
    elif name == "test_sampling":
        message = types.SamplingMessage(role="user", content=text(params.arguments["prompt"]))
        answer = await session.create_message([message], max_tokens=100, related_request_id=id)
        content = [text(f"LLM response: {answer.content.text}")]
    elif name == "test_missing_capability":
        data = {"requiredCapabilities": {"sampling": {}}}
        raise MCPError(types.MISSING_REQUIRED_CLIENT_CAPABILITY, "Needs sampling.", data)
    elif name.startswith("test_trigger"):
        await bus.publish(ToolsListChanged() if "tool" in name else PromptsListChanged())
    elif name.startswith("test_tool_with"):
        for done in (0, 50, 100):
            if name.endswith("progress"):
                await session.report_progress(done, 100)
            else:
                await session.send_log_message("info", f"At {done}", related_request_id=id)
            await anyio.sleep(0.05)
    result = {"content": content, "isError": name == "test_error_handling"}
    return types.CallToolResult.model_validate(result)


async def list_prompts(ctx, params):
    prompts = [
        {"name": name, "description": "A fixture.", "arguments": [{"name": a} for a in arguments]}
        for name, arguments in PROMPTS.items()
    ]
    return types.ListPromptsResult.model_validate({"prompts": prompts})


async def get_prompt(ctx, params):
    arguments = params.arguments or {}
    if "input_required" in params.name and not params.input_responses:
        return needs({"user_context": elicit("context")})
    contents = [text(f"Prompt with {arguments}")]
    if "resourceUri" in arguments:
        contents.insert(0, embedded(arguments["resourceUri"]))
    if "image" in params.name:
        contents.insert(0, IMAGE)
    messages = [{"role": "user", "content": content} for content in contents]
    return types.GetPromptResult.model_validate({"messages": messages})


async def list_resources(ctx, params):
    resources = [{"uri": uri, "name": uri[7:], "description": "A fixture."} for uri in RESOURCES]
    return types.ListResourcesResult.model_validate({"resources": resources})


async def list_templates(ctx, params):
    template = types.ResourceTemplate(uri_template="test://template/{id}/data", name="data")
    return types.ListResourceTemplatesResult(resource_templates=[template])


async def read_resource(ctx, params):
    uri = params.uri
    if uri.startswith("test://template/"):
        content = {"mimeType": "application/json", "text": json.dumps({"id": uri.split("/")[3]})}
    elif (content := RESOURCES.get(uri)) is None:
        raise MCPError(types.INVALID_PARAMS, "Resource not found", {"uri": uri})
    return types.ReadResourceResult.model_validate({"contents": [{"uri": uri, **content}]})


async def complete(ctx, params):
    return types.CompleteResult(completion=types.Completion(values=["paris"]))


async def acknowledge(ctx, params):
    return types.EmptyResult()


launch(
    Server(
        "conformance",
        version="1",
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read_resource,
        on_subscribe_resource=acknowledge,
        on_unsubscribe_resource=acknowledge,
        on_set_logging_level=acknowledge,
        on_completion=complete,
        on_subscriptions_listen=ListenHandler(bus),
    )
)
