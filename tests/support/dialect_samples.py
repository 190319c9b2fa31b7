"""Bodies with a string in every place that the APIs have.

SECRET marks what the guards must see. KEEP marks what they must leave alone.
"""

S, K = "a SECRET", "KEEP"
IMAGE = "data:image/png;base64,KEEP"
NEW = {"x_new": {"words": [S], "big": 2**70, "id": K}}
SCHEMA = {
    "type": "object",
    "title": S,
    "required": [K],
    "properties": {
        K: {"type": "string", "description": S, "enum": [K], "default": S, "pattern": K},
        "enum": {"anyOf": [{"description": S}, {"const": K}], "examples": [{"type": S}]},
        "type": {"$ref": K, "x-hint": S},
    },
}
ARGUMENTS = '{"q": "a SECRET"}'
CACHE = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}

CHAT_ANSWER = {
    "role": "assistant",
    "content": S,
    "refusal": S,
    "reasoning_content": S,
    "thinking_blocks": [{"type": "thinking", "thinking": f"{K} this", "signature": K}],
    "annotations": [{"type": "url_citation", "url_citation": {"title": S, "url": S}}],
    "audio": {"id": K, "data": K, "transcript": S},
    "tool_calls": [
        {
            "id": K,
            "type": "function",
            "function": {"name": K, "arguments": ARGUMENTS, "parsed_arguments": {"id": "SECRET"}},
            "extra_content": {"google": {"thought_signature": K}},
        },
        {"id": "c2", "type": "custom", "custom": {"name": "patch", "input": S}},
        {"id": "c3", "type": "teleport", "teleport": {"to": S}},
    ],
    "function_call": {"name": "old", "arguments": ARGUMENTS},
    **NEW,
}
CHAT_REQUEST = {
    "model": K,
    "messages": [
        {"role": "developer", "content": [{"type": "text", "text": S, **CACHE}]},
        {"role": "system", "content": S, "name": S},
        {
            "role": "user",
            "content": [
                {"type": "image_url", "image_url": {"url": IMAGE, "detail": "low"}},
                {"type": "input_audio", "input_audio": {"data": K, "format": "wav"}},
                {"type": "file", "file": {"file_data": K, "filename": S}},
                {"type": "hologram", "caption": S},
            ],
        },
        CHAT_ANSWER,
        {"role": "tool", "tool_call_id": K, "content": [{"type": "text", "text": S}], **NEW},
        {"role": "function", "name": "old", "content": S},
    ],
    "tools": [
        {"type": "function", "function": {"name": K, "description": S, "parameters": SCHEMA}},
        {"type": "custom", "custom": {"name": "patch", "format": {"grammar": {"definition": S}}}},
        {"type": "teleport_20270101", "hint": S},
    ],
    "functions": [{"name": "old", "description": S}],
    "tool_choice": {"type": "function", "function": {"name": K}},
    "web_search_options": {"user_location": {"approximate": {"city": S}}},
    "response_format": {"type": "json_schema", "json_schema": {"name": K, "schema": SCHEMA}},
    "prediction": {"type": "content", "content": S},
    "metadata": {"id": "SECRET"},
    "stop": [S],
    "service_tier": K,
    **dict.fromkeys(("user", "safety_identifier", "prompt_cache_key"), "SECRET"),
    **NEW,
}
CHAT_REPLY = {
    "id": K,
    "object": "chat.completion",
    "choices": [{"index": 0, "message": CHAT_ANSWER, "finish_reason": "tool_calls", **NEW}],
    **NEW,
}

DOCUMENT = {"type": "document", "title": S, "context": S, "source": {"type": "text", "data": S}}
CITATION = {"type": "web_search_result_location", "cited_text": S, "encrypted_index": K}
BLOCKS = [
    {"type": "thinking", "thinking": f"{K} this", "signature": K},
    {"type": "redacted_thinking", "data": K},
    {"type": "compaction", "content": f"{K} this", "encrypted_content": K},
    {"type": "server_tool_use", "id": K, "name": "web_search", "input": {"id": "SECRET"}},
    {
        "type": "web_search_tool_result",
        "tool_use_id": K,
        "content": [{"type": "web_search_result", "title": S, "url": S, "encrypted_content": K}],
    },
    {"type": "web_fetch_tool_result", "content": {"type": "web_fetch_result", "content": DOCUMENT}},
    {"type": "code_execution_tool_result", "content": {"stderr": S, "encrypted_stdout": K}},
    {"type": "mcp_tool_result", "tool_use_id": K, "content": [{"type": "text", "text": S}]},
    {"type": "mcp_tool_listing", "tools": [{"name": K, "description": S, "input_schema": SCHEMA}]},
    {"type": "hologram", "caption": S},
    {"type": "text", "text": S, "citations": [CITATION], **NEW},
    {"type": "tool_use", "id": K, "name": K, "input": {"q": S}},
    {"type": "text", "text": S},
    {"type": "tool_use", "id": "c2", "name": "type", "toolset_name": "browser", "input": {"t": S}},
    {"type": "teleport_use", "id": "c3", "to": S},
]
MESSAGES_REQUEST = {
    "model": K,
    "max_tokens": 9,
    "system": [{"type": "text", "text": S, **CACHE}],
    "messages": [
        {
            "role": "user",
            "content": [
                DOCUMENT,
                {"type": "document", "source": {"type": "base64", "data": K}, "title": S},
                {"type": "image", "source": {"type": "url", "url": K}},
                {"type": "search_result", "source": S, "content": [{"type": "text", "text": S}]},
            ],
        },
        {"role": "assistant", "content": [*BLOCKS, {"type": "thinking", "thinking": S}]},
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": K, "content": S, "is_error": True},
                {
                    "type": "tool_result",
                    "tool_use_id": "c2",
                    "content": [
                        DOCUMENT,
                        {"type": "browser_state", "tabs": [{"title": S}]},
                        {"type": "tool_reference", "tool_name": K},
                    ],
                },
            ],
        },
        {
            "role": "system",
            "content": [
                {
                    "type": "tool_addition",
                    "tool": {
                        "type": "tool_definition",
                        "definition": {"name": "late", "description": S},
                    },
                }
            ],
        },
    ],
    "tools": [
        {"name": K, "description": S, "input_schema": SCHEMA, "input_examples": [{"name": S}]},
        {"type": "text_editor_20250728", "name": "str_replace_based_edit_tool"},
        {"type": "browser_toolset_20260801"},
        {"type": "web_search_20260318", "name": "web_search", "user_location": {"city": S}},
        {"type": "mcp_toolset", "mcp_server_name": K},
        {"type": "teleport_20270101", "name": "harmless", **CACHE},
    ],
    "tool_choice": {"type": "tool", "name": K},
    "mcp_servers": [{"type": "url", "name": K, "url": K, "authorization_token": K}],
    "metadata": {"user_id": "SECRET"},
    "stop_sequences": [S],
    "output_config": {"effort": K, "format": {"type": "json_schema", "schema": SCHEMA}},
    "compaction": {"instructions": S},
    **NEW,
}
MESSAGES_REPLY = {
    "id": K,
    "type": "message",
    "role": "assistant",
    "content": BLOCKS,
    "stop_reason": "tool_use",
    "stop_details": {"type": "refusal", "explanation": S},
    "usage": {"input_tokens": 1, "output_tokens": 1},
    **NEW,
}

FUNCTION = {"type": "function", "name": K, "description": S, "parameters": SCHEMA}
SHELL_OUTPUT = [{"stdout": S, "stderr": S, "outcome": {"type": "exit", "exit_code": 1}}]
_ITEMS = [
    {"type": "reasoning", "summary": [{"type": "summary_text", "text": S}], "encrypted_content": K},
    {"type": "compaction", "encrypted_content": K},
    {"type": "web_search_call", "action": {"type": "search", "query": S}},
    {"type": "file_search_call", "queries": [S], "results": [{"file_id": K, "text": S}]},
    {"type": "code_interpreter_call", "code": S, "container_id": K, "outputs": [{"logs": S}]},
    {"type": "image_generation_call", "result": K, "revised_prompt": S},
    {"type": "mcp_call", "server_label": K, "name": "x", "arguments": ARGUMENTS, "output": S},
    {"type": "mcp_list_tools", "tools": [{"name": K, "description": S, "input_schema": SCHEMA}]},
    {"type": "mcp_approval_request", "name": "x", "arguments": ARGUMENTS},
    {"type": "program", "call_id": K, "code": S, "fingerprint": K},
    {"type": "program_output", "call_id": K, "result": S},
    {
        "type": "shell_call",
        "call_id": "h1",
        "action": {"commands": [S]},
        "environment": {"type": "container_reference", "container_id": K},
    },
    {"type": "shell_call_output", "call_id": "h1", "output": SHELL_OUTPUT},
    {"type": "hologram", "caption": S},
    {
        "type": "message",
        "role": "assistant",
        "content": [
            {"type": "output_text", "text": S, "annotations": [{"title": S}], **NEW},
            {"type": "refusal", "refusal": S},
        ],
    },
    {"type": "function_call", "call_id": "c1", "name": K, "arguments": ARGUMENTS},
    {"type": "custom_tool_call", "call_id": "c2", "namespace": "crm", "name": "patch", "input": S},
    {"type": "computer_call", "call_id": "c3", "actions": [{"type": "type", "text": S}]},
    {"type": "local_shell_call", "call_id": "c4", "action": {"command": [S]}},
    {"type": "shell_call", "call_id": "c5", "action": {"commands": [S]}},
    {"type": "apply_patch_call", "call_id": "c6", "operation": {"path": S, "diff": S}},
    {"type": "tool_search_call", "call_id": "c7", "execution": "client", "arguments": {"q": S}},
    {"type": "video_metadata_call", "call_id": "c8", "execution": "client", "video_id": "v"},
    {"type": "teleport_call", "call_id": "c9", "to": S},
]
ITEMS = [{"id": f"{K}{number}", **item} for number, item in enumerate(_ITEMS)]
RESPONSES_REQUEST = {
    "model": K,
    "instructions": S,
    "input": [
        {"role": "user", "content": S},
        {
            "type": "message",
            "role": "user",
            "content": [
                {"type": "input_image", "image_url": IMAGE},
                {"type": "input_file", "file_url": K, "filename": S},
            ],
        },
        *ITEMS,
        {"type": "function_call_output", "call_id": "c1", "output": S},
        {
            "type": "custom_tool_call_output",
            "call_id": "c2",
            "output": [{"type": "input_text", "text": S}],
        },
        {"type": "shell_call_output", "call_id": "c5", "output": SHELL_OUTPUT},
        {"type": "apply_patch_call_output", "call_id": "c6", "status": "failed", "output": S},
        {"type": "tool_search_output", "call_id": "c7", "tools": [{**FUNCTION, "name": "found"}]},
        {"type": "mcp_approval_response", "approval_request_id": K, "reason": S},
        {"type": "additional_tools", "role": "developer", "tools": [{"type": "apply_patch"}]},
        {
            "type": "configuration_update",
            "tools": {
                "add": [
                    {"definition": {**FUNCTION, "name": "late"}},
                    {"reference": {"type": "function", "name": K}},
                ]
            },
        },
    ],
    "tools": [
        FUNCTION,
        {
            "type": "namespace",
            "name": "crm",
            "description": S,
            "tools": [{"type": "custom", "name": "patch", "description": S}],
        },
        {"type": "computer_use_preview"},
        {"type": "local_shell"},
        {"type": "shell", "environment": {"type": "local"}},
        {"type": "tool_search", "execution": "client", "description": S},
        {"type": "video_read", "execution": "client"},
        {"type": "web_search_preview_2025_03_11", "user_location": {"city": S}},
        {"type": "mcp", "server_url": K, "headers": {"a": K}, "server_description": S},
        {"type": "teleport"},
    ],
    "tool_choice": {"type": "allowed_tools", "tools": [{"type": "function", "name": K}]},
    "prompt": {"id": K, "variables": {"id": "SECRET", "b": {"type": "input_text", "text": S}}},
    "text": {"verbosity": K, "format": {"type": "json_schema", "name": K, "schema": SCHEMA}},
    "include": [K],
    "previous_response_id": K,
    "metadata": {"id": "SECRET"},
    **NEW,
}
RESPONSES_REPLY = {
    "id": K,
    "object": "response",
    "status": "completed",
    "output": ITEMS,
    "instructions": S,
    "tools": [FUNCTION],
    "metadata": {"id": "SECRET"},
    **NEW,
}

REQUESTS = {"chat": CHAT_REQUEST, "messages": MESSAGES_REQUEST, "responses": RESPONSES_REQUEST}
REPLIES = {"chat": CHAT_REPLY, "messages": MESSAGES_REPLY, "responses": RESPONSES_REPLY}
