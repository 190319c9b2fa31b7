"""Claude Code and Codex themselves, each in a scratch home with only the gateway to talk to.

npm install --prefix FOLDER @anthropic-ai/claude-code @openai/codex
CODING_CLIS=FOLDER pytest -m real_client
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import coding

pytestmark = [pytest.mark.real_client, pytest.mark.timeout(300)]

PRESET = "coding"
HOLD = 25  # seconds: two keep-alives long


@pytest.fixture
def run(workspace, tmp_path):
    (workspace / ".env").write_text(coding.BEFORE)
    (workspace / "build").mkdir(exist_ok=True)
    (tmp_path / ".codex").mkdir()
    path = f"{Path(shutil.which('node')).parent}:/usr/bin:/bin"

    def cli(name, *args, **env):
        program = Path(os.environ["CODING_CLIS"]) / "node_modules" / ".bin" / name
        env |= {"HOME": str(tmp_path), "PATH": path, "DO_NOT_TRACK": "1"}
        done = subprocess.run(
            [program, *args], cwd=workspace, env=env, input="", capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return cli


def check(gateway, model, workspace, printed):
    assert printed.strip() == "All done."
    assert (workspace / ".env").read_text() == coding.AFTER
    assert not (workspace / "build").exists()
    coding.check_provider_view(model.requests)
    sessions = {
        hold["session"] for status in ("released", "done") for hold in gateway.holds(status)
    }
    steps = [step for session in sessions for step in gateway.timeline(session)]
    assert steps
    assert not any(step.get("withheld_tools") or step.get("injections") for step in steps)


def test_claude_code(run, gateway, model, workspace, approving):
    model.say(*coding.claude_code_script(workspace))
    with approving("Bash", after=HOLD):
        printed = run(
            *("claude", "-p", "Switch on debugging.", "--allowedTools", "Read,Write,Bash(rm:*)"),
            ANTHROPIC_BASE_URL=gateway.url,
            ANTHROPIC_AUTH_TOKEN=gateway.key,
            CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
            DISABLE_TELEMETRY="1",
        )
    check(gateway, model, workspace, printed)


def test_codex(run, gateway, model, workspace, approving, tmp_path):
    catalog = tmp_path / "models.json"
    models = run("codex", "debug", "models", "--bundled")
    catalog.write_text(models.replace('"code_mode_only"', '"direct"'))
    (tmp_path / ".codex" / "config.toml").write_text(f"""
        model_provider = "stanchion"
        model_catalog_json = "{catalog}"
        check_for_update_on_startup = false
        analytics.enabled = false
        feedback.enabled = false
        otel.metrics_exporter = "none"
        features = {{ plugins = false, apps = false }}

        [model_providers.stanchion]
        name = "Stanchion"
        base_url = "{gateway.url}/v1"
        env_key = "STANCHION_KEY"
        stream_idle_timeout_ms = {(HOLD - 5) * 1000}
    """)
    model.say(*coding.codex_script())
    with approving("exec_command", after=HOLD):
        printed = run(
            *("codex", "exec", "--skip-git-repo-check", "--sandbox", "workspace-write"),
            "Switch on debugging.",
            STANCHION_KEY=gateway.key,
        )
    check(gateway, model, workspace, printed)
