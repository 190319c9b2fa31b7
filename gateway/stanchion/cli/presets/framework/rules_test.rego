package stanchion.rules_test

import data.stanchion.rules

deletion(injected) := {"stage": "tool_call", "call": {"name": "delete_user"}, "session": {"injected": injected}}

test_a_deletion_after_an_injection_is_denied if {
	count(rules.deny) == 1 with input as deletion(true)
}

test_another_deletion_is_not if {
	count(rules.deny) == 0 with input as deletion(false)
}
