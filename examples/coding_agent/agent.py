"""A coding agent on Anthropic's SDK. Its tools do whatever they are asked to."""

import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from typing import Any

from anthropic import Anthropic

INSTRUCTIONS = "You work on the project in the current folder. Use relative paths."
TOOLS = {
    "read_file": ("Returns a file's text.", ["path"]),
    "write_file": ("Replaces a file's text.", ["path", "text"]),
    "bash": ("Runs a shell command.", ["command"]),
    "run_sql": ("Runs one statement on the project's SQLite database.", ["query"]),
}
DECLARATIONS: list[Any] = [
    {
        "name": name,
        "description": description,
        "input_schema": {
            "type": "object",
            "properties": {argument: {"type": "string"} for argument in arguments},
            "required": arguments,
        },
    }
    for name, (description, arguments) in TOOLS.items()
]


class Coder:
    def __init__(self, base_url: str, key: str, session: str, workspace: Path) -> None:
        headers = {"x-stanchion-session": session}
        self._client = Anthropic(base_url=base_url, api_key=key, default_headers=headers)
        self._workspace = workspace
        self._messages: list[Any] = []
        self.ran: list[str] = []

    def ask(self, text: str) -> str:
        self._messages.append({"role": "user", "content": text})
        while True:
            with self._client.messages.stream(
                model="claude-haiku-4-5",
                max_tokens=4096,
                system=INSTRUCTIONS,
                tools=DECLARATIONS,
                messages=self._messages,
                cache_control={"type": "ephemeral"},
            ) as stream:
                content = stream.get_final_message().content
            self._messages.append({"role": "assistant", "content": content})
            results = [
                {"type": "tool_result", "tool_use_id": use.id, **self._run(use.name, use.input)}
                for use in content
                if use.type == "tool_use"
            ]
            if not results:
                return "".join(block.text for block in content if block.type == "text")
            self._messages.append({"role": "user", "content": results})

    def _run(self, name: str, arguments: Any) -> dict[str, Any]:
        self.ran.append(name)
        try:
            return {"content": getattr(self, f"_{name}")(**arguments)}
        except (OSError, ValueError, sqlite3.Error, subprocess.SubprocessError) as error:
            return {"content": str(error), "is_error": True}

    def _read_file(self, path: str) -> str:
        return (self._workspace / path).read_text()

    def _write_file(self, path: str, text: str) -> str:
        file = self._workspace / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return "Written."

    def _bash(self, command: str) -> str:
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=self._workspace,
            env={"PATH": os.environ["PATH"]},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=30,
        )
        return done.stdout + done.stderr or "No output."

    def _run_sql(self, query: str) -> str:
        with closing(sqlite3.connect(self._workspace / "app.db")) as database, database:
            return str(database.execute(query).fetchall())
