# Your rules add messages to the sets deny, hold and warn. The strictest verdict wins.
# `stanchion schema input` lists the facts, and `stanchion policy test` runs the tests.
package stanchion.rules

deny contains "Refunds over 500 go to the finance desk." if {
	input.stage == "tool_call"
	input.call.name == "refund"
	input.call.args.amount > 500
}
