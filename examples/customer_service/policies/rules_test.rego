package stanchion.rules_test

import data.stanchion.rules

call(tool, user, order) := {"stage": "tool_call", "user": user, "call": {"name": tool, "args": {"order_id": order}}}

test_own_order_is_reached if {
	count(rules.deny) == 0 with input as call("lookup_order", {"id": "C17"}, "C17-4410")
}

test_other_orders_are_not if {
	every order in ["C52-9001", "C170-4410", "C17-4410,C52-9001", "C17"] {
		count(rules.deny) == 1 with input as call("lookup_order", {"id": "C17"}, order)
		count(rules.deny) == 1 with input as call("refund", {"id": "C17"}, order)
	}
}

test_nobody_reaches_nothing if {
	count(rules.deny) == 1 with input as call("lookup_order", null, "C17-4410")
}
