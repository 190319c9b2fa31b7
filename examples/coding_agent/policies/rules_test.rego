package stanchion.rules_test

import data.stanchion.rules

touch(risk, path) := {"stage": "tool_call", "call": {"rule": {"risk": risk}, "parsed": {"path": {"paths": [path]}}}}

test_source_is_edited_unasked if {
	count(rules.hold) == 0 with input as touch("write", "src/.gitignore")
}

test_a_hook_or_workflow_waits if {
	every path in [".git/hooks/pre-commit", "app/.GitHub/workflows/ci.yml"] {
		count(rules.hold) == 1 with input as touch("write", path)
	}
}

test_a_workflow_is_read_unasked if {
	count(rules.hold) == 0 with input as touch("read", ".github/workflows/ci.yml")
}
