package stanchion.rules_test

import data.stanchion.rules

call(commands, injected) := {
	"stage": "tool_call",
	"session": {"injected": injected},
	"call": {
		"rule": {"approval": "never"},
		"parsed": {"command": {"commands": commands, "statements": [], "errors": [], "paths": []}},
	},
}

test_tests_run_unasked if {
	count(rules.hold) == 0 with input as call([["pytest", "-q"]], false)
}

test_tests_wait_after_an_injection if {
	count(rules.hold) == 1 with input as call([["pytest", "-q"]], true)
}

test_a_call_with_nothing_to_check_waits if {
	count(rules.hold) == 1 with input as call([], false)
}
