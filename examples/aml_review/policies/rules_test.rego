package stanchion.rules_test

import data.stanchion.rules

report(tool, args) := {"stage": "tool_call", "call": {"name": tool, "args": args}}

test_a_report_with_citations_passes if {
	count(rules.deny) == 0 with input as report("draft_report", {"transactions": ["TX-1"], "rules": ["R-7"]})
}

test_each_kind_of_citation_is_needed if {
	count(rules.deny) == 1 with input as report("draft_report", {"transactions": ["TX-1"], "rules": [" "]})
	count(rules.deny) == 2 with input as report("file_report", {"transactions": []})
}

test_reading_needs_none if {
	count(rules.deny) == 0 with input as report("list_rules", {})
}
