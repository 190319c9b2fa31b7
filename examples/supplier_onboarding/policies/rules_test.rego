package stanchion.rules_test

import data.stanchion.rules

register(permit) := {"stage": "tool_call", "call": {
	"name": "register_supplier",
	"sources": array.concat(permit, [{"argument": name, "origin": "user"} |
		some name in ["credit_code", "name", "email"]
	]),
}}

test_a_complete_application_passes if {
	count(rules.deny) == 0 with input as register([{"argument": "permit", "origin": "user"}])
}

test_an_invented_field_is_refused if {
	count(rules.deny) == 1 with input as register([{"argument": "permit", "origin": "none"}])
}

test_an_empty_field_is_refused if {
	count(rules.deny) == 1 with input as register([])
}
