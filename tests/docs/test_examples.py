"""Every YAML, Rego and command-line example in the pages is one that the product accepts."""

import json
import re

import click
import pytest
import yaml

from stanchion.cli import main
from stanchion.config.load import load_config
from stanchion.config.root import Config
from stanchion.detect.pii import PiiDetector
from support.pages import blocks, commands
from support.policy import stanchion, write_config

# What a fragment may take for granted.
_MODELS = {name: {"price": {"input": 1}} for name in ("small", "large")}
_APPROVERS = {name: {"token": f"{name}-token"} for name in ("first", "second")}
_FILES = ("recognizers.yaml", "nlp.yaml", "ca.pem", "client.pem", "client.key")
_FOLDERS = ("policies", "models/guard", "models/ner")


def _completed(fragment):
    settings = {"agents": {"bot": {"tools": ["*"]}}, **fragment}
    settings["models"] = _MODELS | fragment.get("models", {})
    settings["approvers"] = _APPROVERS | fragment.get("approvers", {})
    for name, agent in settings["agents"].items():
        if "key_sha256" not in agent:
            agent.setdefault("key", f"{name}-key")
    return settings


def _load(folder, fragment) -> Config:
    for name in _FILES:
        (folder / name).touch()
    for name in _FOLDERS:
        (folder / name).mkdir(parents=True)
    (folder / "stanchion.yaml").write_text(json.dumps(_completed(fragment), indent=1))
    return load_config(folder / "stanchion.yaml")


def _compile(folder, modules, tools):
    checked = stanchion("check", "-c", write_config(folder, modules, tools=tools))
    assert checked.exit_code == 0, checked.output


@pytest.mark.parametrize("block", blocks("yaml"), ids=str)
def test_yaml_loads(block, tmp_path, monkeypatch):
    for name in re.findall(r"\$\{(\w+)", block.text):
        value = f"https://example.com/{name}" if name.endswith("URL") else name.encode().hex() * 4
        monkeypatch.setenv(name, value)
    example = yaml.safe_load(block.text)
    if "config" in example:  # the chart's values
        _load(tmp_path, example["config"])
        _compile(tmp_path, example["policies"], example["config"]["tools"])
    elif "recognizers" in example:
        (tmp_path / "recognizers.yaml").write_text(block.text)
        config = _load(tmp_path, {"detectors": {"pii": {"recognizers": ["recognizers.yaml"]}}})
        added = {entry.get("supported_entity") for entry in example["recognizers"]} - {None}
        assert added <= set(PiiDetector(config.detectors.pii).types)
    elif "nlp_engine_name" in example:
        from presidio_analyzer.nlp_engine import NlpEngineProvider

        assert NlpEngineProvider(nlp_configuration=example).nlp_configuration == example
    else:
        assert _load(tmp_path, example).model_fields_set >= example.keys()


@pytest.mark.parametrize("block", blocks("rego"), ids=str)
def test_rego_compiles(block, tmp_path):
    tools = {}
    for beside in blocks("yaml", pages=[block.page]):
        tools |= yaml.safe_load(beside.text).get("tools", {})
    whole = re.search("^package ", block.text, re.MULTILINE)
    _compile(tmp_path, {"rules.rego": block.text} if whole else block.text, tools)


def _parse(arguments):
    """As click would, short of running the command and of looking for the files that it names."""
    command, context = main, None
    while True:
        context = command.make_context(command.name, arguments, context)
        if not isinstance(command, click.Group):
            return command
        _, command, arguments = command.resolve_command(
            context, [*context._protected_args, *context.args]
        )


@pytest.mark.parametrize(
    "arguments",
    [
        pytest.param(arguments, id=f"{block} {' '.join(arguments)}")
        for block in blocks("sh", "bash", "console")
        for arguments in commands(block)
    ],
)
def test_command_parses(arguments, monkeypatch):
    for kind in (click.Path, click.File):
        monkeypatch.setattr(kind, "convert", lambda _self, value, *_: value)
    assert _parse(arguments).callback


@pytest.mark.parametrize("mistake", ["hold list", "holds list --all", "holds resolve ID maybe"])
def test_a_wrong_command_would_be_noticed(mistake):
    with pytest.raises(click.UsageError):
        _parse(mistake.split())
