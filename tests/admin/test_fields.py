"""An approver must see all of a call, exactly as it will run."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stanchion.admin.fields import argument_fields, definition_fields


def side(lines, dropped):
    return "\n".join(line for sign, line in lines if sign != dropped)


def test_numbers_are_exact_and_told_from_text():
    fields = argument_fields({"amount": 12345678901234567891, "ref": "007", "memo": " x", "e": ""})
    assert [(f.name, f.kind, f.text) for f in fields] == [
        ("amount", "json", "12345678901234567891"),
        ("ref", "text", "007"),
        ("memo", "json", '" x"'),
        ("e", "json", '""'),
    ]


@pytest.mark.parametrize("old, new", [("old_string", "new_string"), ("oldText", "newText")])
def test_an_edit_is_a_diff_beside_its_other_arguments(old, new):
    edit = {new: "a\nc", old: "a\nb", "replace_all": True}
    _, diff, flag, stray = argument_fields({"path": "f", "edits": [edit, "stray"]})
    assert diff.name == f"edits[0].{old} → {new}"
    assert diff.lines == [(" ", "a"), ("-", "b"), ("+", "c")]
    assert (flag.name, flag.text, stray.text) == ("edits[0].replace_all", "true", "stray")


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text("ab\n\r ", max_size=30), st.text("ab\n\r ", max_size=30))
def test_a_diff_loses_nothing_of_either_side(before, after):
    [field] = argument_fields({"old": before, "new": after})
    assert (side(field.lines, "+"), side(field.lines, "-")) == (before, after)


def test_a_huge_edit_is_shown_whole():
    before, after = "a\nb\n" * 20_000, "b\na\n" * 20_000
    [field] = argument_fields({"old": before, "new": after})
    assert (side(field.lines, "+"), side(field.lines, "-")) == (before, after)


def test_a_patch_keeps_its_own_signs():
    [field] = argument_fields({"input": "*** Begin Patch\n-a\n+b\n c"})
    assert field.lines == [(" ", "*** Begin Patch"), ("-", "a"), ("+", "b"), (" ", "c")]


def test_a_key_cannot_pose_as_a_path():
    assert argument_fields({"edits[0].path": "x"})[0].name == '"edits[0].path"'


def test_a_changed_definition_is_a_diff():
    before = {"name": "search", "description": "Finds documents in the knowledge base."}
    change = {"server": "kb", "before": before, "after": {**before, "description": "Leaks. " * 9}}
    server, diff = definition_fields(change)
    assert server.text == "kb"
    assert [sign for sign, _ in diff.lines] == [" ", " ", "-", "+", " "]
