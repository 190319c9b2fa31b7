package stanchion.main_test

import data.stanchion.fixtures_test as fixtures
import data.stanchion.main

test_no_input_is_denied if main.verdict == "deny"

test_a_stage_without_its_facts_is_denied[stage] if {
	some stage in ["input", "tool_call", "output", "other"]
	"deny unknown" in fixtures.rules_of(fixtures.decide({}, [{"stage": stage}]))
}

test_the_strictest_verdict_wins[verdict] if {
	some verdict, rules in {
		"allow": {"warn": {"w"}},
		"hold": {"warn": {"w"}, "hold": {"h"}},
		"deny": {"warn": {"w"}, "hold": {"h"}, "deny": {"d"}},
	}
	decision := fixtures.decide({}, [fixtures.call]) with data.stanchion.rules as rules
	decision.verdict == verdict
	decision.warn == {{"rule": "custom", "message": "w"}}
}

test_rules_of_the_wrong_shape_deny[index] if {
	some index, rules in [{"deny": true}, {"deny": false}, {"hold": "a"}, {"hold": {"a": true}}, {"warn": {1}}]
	decision := fixtures.decide({}, [fixtures.call]) with data.stanchion.rules as rules
	fixtures.rules_of(decision) == {"deny policy_shape"}
}

test_only_a_critical_call_needs_two_approvers if {
	fixtures.decide({}, [fixtures.call]).approvals == 1
	fixtures.decide({}, [fixtures.call, {"call": {"rule": {"risk": "critical"}}}]).approvals == 2
}
