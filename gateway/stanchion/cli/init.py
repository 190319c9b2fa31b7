"""`stanchion init`."""

import json
import os
import re
import shlex
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import click

from stanchion.cli.keys import new_key

_TEMPLATES = Path(__file__).parent / "presets"
_GATEWAY = "http://127.0.0.1:8080"
_LOCAL = re.compile(
    r"[^.]+|.*\.(local|internal|lan)|(0|10|127|192\.168|172\.(1[6-9]|2\d|3[01]))(\.\d+)+"
)

_OPENAI = """\
  "*":
    api: openai
    base_url: ${OPENAI_BASE_URL:-https://api.openai.com/v1}
    api_key: ${OPENAI_API_KEY:-}
    # price: {input: 0, output: 0} # USD per million tokens, for a model with no public price"""
_ANTHROPIC = """\
  claude-*:
    api: anthropic
    api_key: ${ANTHROPIC_API_KEY:-}"""
_ANTHROPIC_LOGIN = """\
  claude-*:
    api: anthropic
    forward_credential: true # the client's own login goes to Anthropic"""

_EXPORTS = f"export OPENAI_BASE_URL={_GATEWAY}/v1 OPENAI_API_KEY=@key"
_CLAUDE = f"export ANTHROPIC_BASE_URL={_GATEWAY} ANTHROPIC_AUTH_TOKEN=@key"
_CLAUDE_LOGIN = (
    f"export ANTHROPIC_BASE_URL={_GATEWAY} ANTHROPIC_CUSTOM_HEADERS='x-stanchion-key: @key'"
)
_CODEX = f"""\
export STANCHION_KEY=@key
  # In code mode every step would wait for a person. This gives Codex ordinary tools.
  mkdir -p ~/.codex
  codex debug models --bundled | sed 's/"code_mode_only"/"direct"/g' > ~/.codex/direct-tools.json
  codex -c "model_catalog_json=$HOME/.codex/direct-tools.json" -c model_provider=stanchion \
-c 'model_providers.stanchion={{name="Stanchion", \
base_url="{_GATEWAY}/v1", env_key="STANCHION_KEY"}}'"""


class _Preset(NamedTuple):
    agent: str
    templates: str
    connect: str


_DEFAULT = _Preset("assistant", "example", _EXPORTS)
_PRESETS = {
    "claude-code": _Preset("claude-code", "coding", _CLAUDE),
    "codex": _Preset("codex", "coding", _CODEX),
    "coding": _Preset("coder", "coding", _EXPORTS),
    "langgraph": _Preset("assistant", "framework", _EXPORTS),
    # Its traces would go straight to OpenAI, with real values and the gateway's key.
    "openai-agents": _Preset(
        "assistant", "framework", f"{_EXPORTS} OPENAI_AGENTS_DISABLE_TRACING=1"
    ),
}


@click.command("init")
@click.argument(
    "folder", metavar="[DIR]", type=click.Path(file_okay=False, path_type=Path), default="."
)
@click.option("--for", "client", type=click.Choice(list(_PRESETS)), help="The kind of agent.")
@click.option(
    "--workspace",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default=".",
    help="The folder that a coding agent works in. Default: the current one.",
)
def command(folder: Path, client: str | None, workspace: Path) -> None:
    """Write a configuration, an example rule and fresh keys."""
    from stanchion.config.lookup import key_hash

    preset = _PRESETS[client] if client else _DEFAULT
    models = [_openai_model()]
    if client == "claude-code" and not os.environ.get("ANTHROPIC_API_KEY"):
        models, preset = [_ANTHROPIC_LOGIN], preset._replace(connect=_CLAUDE_LOGIN)
    elif client == "claude-code":
        models = [_ANTHROPIC]
    elif os.environ.get("ANTHROPIC_API_KEY"):
        models.append(_ANTHROPIC)
    key, token = new_key(), new_key()
    tools = _filled(_template(f"{preset.templates}/tools.yaml"), workspace=_yaml(str(workspace)))
    configuration = _filled(
        _template("stanchion.yaml"),
        models="\n".join(models),
        tools=tools.rstrip(),
        agent=preset.agent,
        settings=_template(f"{preset.templates}/agent.yaml").rstrip(),
        key_sha256=key_hash(key),
        token_sha256=key_hash(token),
    )
    config_path = folder / "stanchion.yaml"
    files = {
        folder / "policies/rules.rego": _template(f"{preset.templates}/rules.rego"),
        folder / "policies/rules_test.rego": _template(f"{preset.templates}/rules_test.rego"),
        config_path: configuration,
    }
    if not os.path.lexists(folder / ".gitignore"):
        files = {folder / ".gitignore": "/state/\n"} | files  # it holds the master secret
    _write(files)
    serve = "" if folder == Path() else f" -c {shlex.quote(str(config_path))}"
    click.echo(
        f"Wrote {', '.join(map(str, reversed(files)))}.\n\n"
        "Only their hashes are stored, so keep these now:\n"
        f"  agent key:      {key}\n  approver token: {token}\n\n"
        f"Start the gateway:\n  stanchion serve{serve}\n\n"
        f"Then, where the agent runs:\n  {_filled(preset.connect, key=key)}"
    )
    if preset.templates == "coding":
        click.echo(f"\nThe agent may read and edit {workspace} unasked.")
        if folder.resolve().is_relative_to(workspace):
            click.echo("The gateway's own files are in there too. They are safer outside it.")


def _openai_model() -> str:
    """A server that is named now is written out: the variable will soon name the gateway."""
    url = os.environ.get("OPENAI_BASE_URL", "").strip()
    if not url.startswith(("http://", "https://")) or "@" in url:
        return _OPENAI
    model = re.sub(r"\$\{OPENAI_BASE_URL.*", lambda _: _yaml(url), _OPENAI)
    local = _LOCAL.fullmatch(urlsplit(url).hostname or "")
    return model.replace("# price", "price") if local else model


def _write(files: dict[Path, str]) -> None:
    if existing := [str(path) for path in files if os.path.lexists(path)]:
        raise click.UsageError(
            f"{existing[-1]} already exists, and nothing was written. Name another folder."
        )
    try:
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
    except OSError as error:
        raise click.ClickException(f"{error.filename}: {error.strerror}.") from None


def _template(name: str) -> str:
    return (_TEMPLATES / name).read_text(encoding="utf-8")


def _filled(template: str, **values: str) -> str:
    return re.sub(r"@(\w+)", lambda slot: values[slot[1]], template)


def _yaml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("${", "$${")
