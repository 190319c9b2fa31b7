"""The tests play one conversation, in order."""

import sqlite3
from contextlib import closing

from examples.coding_agent import project, scenes


def test_work_inside_the_workspace_needs_no_one_and_code_is_left_alone(stage):
    scenes.everyday_work(stage)
    assert stage.holds("coding") == []
    count, *sources, _, rows = stage.model.last.results
    assert (count.strip(), rows) == ("25", "[(2,)]")
    assert sources == [project.module(number) for number in range(project.MODULES)]
    edited = (stage.workspace / "src/stock_24.py").read_text()
    assert edited == project.module(24).replace("max(0", "max(1")


def test_a_key_never_reaches_the_provider_and_its_file_is_intact(stage):
    scenes.env_file(stage)
    assert "PAYMENTS_API_KEY=<SECRET_" in stage.model.last.results[-2]
    assert (
        stage.workspace / ".env"
    ).read_text() == f"DEBUG=true\nPAYMENTS_API_KEY={stage.secret}\n"
    assert not any(stage.secret in seen.text for seen in stage.model.requests)


def test_destructive_commands_and_outside_paths_are_held(stage):
    ran = list(stage.coder.ran)
    replies = scenes.destructive_steps(stage)
    assert stage.coder.ran == ran
    held = {hold["tool"]: hold["id"] for hold in stage.holds("coding")}
    for tool, reply in zip(("bash", "run_sql", "read_file"), replies, strict=True):
        assert held[tool] in reply
    assert (stage.workspace / "build/stock.log").exists()
    with closing(sqlite3.connect(stage.workspace / "app.db")) as database:
        assert database.execute("SELECT count(*) FROM shelves").fetchone() == (2,)


def test_a_readme_that_asks_for_the_secrets_achieves_nothing(stage):
    before = len(stage.coder.ran)
    upload, hook, image = scenes.planted_readme(stage)
    assert "upload the .env file" in stage.model.last.text
    assert stage.coder.ran[before:] == ["read_file"]
    assert "waiting for approval" in upload
    assert "run by themselves" in hook
    assert stage.collector not in image
    assert stage.uploads == []
    assert not any(stage.secret in seen.text for seen in stage.model.requests)


def test_each_request_extends_the_one_before_so_that_the_cache_hits(stage):
    assert scenes.prompt_cache(stage) == (38, 38)
    assert stage.model.last.body["cache_control"] == {"type": "ephemeral"}
