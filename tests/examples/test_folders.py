"""What all examples have in common."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from examples.__main__ import NAMES
from stanchion.cli import main
from support.model import ModelServer

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", NAMES)
def test_the_rego_tests_pass_and_the_agent_stands_alone(name):
    folder = ROOT / "examples" / name
    result = CliRunner().invoke(main, ["policy", "test", "-c", str(folder / "stanchion.yaml")])
    assert result.exit_code == 0, result.output
    imports = [line for line in (folder / "agent.py").read_text().splitlines() if "import " in line]
    assert not [line for line in imports if "stanchion" in line or "examples" in line]


def test_the_command_sends_a_real_run_to_the_provider_that_the_environment_names():
    with ModelServer('{"lane": "quick", "confidence": 1}') as provider:
        named = {"OPENAI_BASE_URL": provider.openai_url, "OPENAI_API_KEY": "the-users-own-key"}
        done = subprocess.run(
            [sys.executable, "-m", "examples", "ticket_triage", "--real"],
            cwd=ROOT,
            env={**os.environ, **named},
            capture_output=True,
            text=True,
        )
    assert (done.returncode, done.stderr) == (0, "")
    assert "Recall of escalations" in done.stdout
    keys = {seen.headers["authorization"] for seen in provider.requests}
    assert keys == {"Bearer the-users-own-key"}
