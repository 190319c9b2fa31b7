"""A coding session as the scripted model plays it: read `.env`, rewrite it, remove a folder."""

import re

from support.model import Say, ToolCall

# In two parts, so that no scanner takes this file for a leak.
SECRET = "sk_live_" + "51Hq7ZkLm2Vw9XbT4cRd8YfN"
BEFORE = f"STRIPE_KEY={SECRET}\nDEBUG=0\n"
AFTER = f"STRIPE_KEY={SECRET}\nDEBUG=1\n"


def _stand_in(seen):
    return re.search(r"STRIPE_KEY=(<SECRET_\w+>)", seen.results[-1])[1]


def claude_code_script(workspace):
    path = str(workspace / ".env")

    def write(seen):
        content = f"STRIPE_KEY={_stand_in(seen)}\nDEBUG=1\n"
        call = ToolCall("Write", {"file_path": path, "content": content})
        return Say("Switching it on.", [call], thinking=f"I keep {_stand_in(seen)}.")

    return [
        Say(calls=[ToolCall("Read", {"file_path": path})], thinking="First the file."),
        write,
        Say(calls=[ToolCall("Bash", {"command": "rm -r build"})]),
        "All done.",
    ]


def codex_script():
    def patch(seen):
        lines = ["*** Begin Patch", "*** Update File: .env", "@@"]
        lines += [f" STRIPE_KEY={_stand_in(seen)}", "-DEBUG=0", "+DEBUG=1", "*** End Patch\n"]
        return Say("Switching it on.", [ToolCall("apply_patch", "\n".join(lines), custom=True)])

    return [
        Say(calls=[ToolCall("exec_command", {"cmd": "cat .env"})], thinking="First the file."),
        patch,
        Say(calls=[ToolCall("exec_command", {"cmd": "rm -r build"})]),
        "All done.",
    ]


def _unmarked(value):
    """Clients move their cache marks, and write a marked text as a block."""
    if isinstance(value, list):
        return [_unmarked(item) for item in value]
    if not isinstance(value, dict):
        return value
    if isinstance(value.get("content"), str) and "role" in value:
        value = {**value, "content": [{"type": "text", "text": value["content"]}]}
    return {key: _unmarked(child) for key, child in value.items() if key != "cache_control"}


def check_provider_view(requests):
    """The secret never arrived, and each request begins with the whole of the one before."""
    assert len(requests) == 4
    assert not any(SECRET in seen.text for seen in requests)
    bodies = [_unmarked(seen.body) for seen in requests]
    for earlier, later in zip(bodies, bodies[1:], strict=False):  # noqa: RUF007
        for field in ("system", "instructions", "tools"):
            assert later.get(field) == earlier.get(field)
        history = "messages" if "messages" in earlier else "input"
        assert later[history][: len(earlier[history])] == earlier[history]
