package stanchion.rules_test

import data.stanchion.rules

sending := {"rule": {"links": ["body"]}}

test_a_tainted_session_that_has_seen_a_card_is_held if {
	count(rules.hold) == 1 with input as {"call": sending, "session": {"tainted": true, "sensitive": ["CREDIT_CARD"]}}
}

test_contact_data_alone_is_not_held if {
	count(rules.hold) == 0 with input as {"call": sending, "session": {"tainted": true, "sensitive": ["PERSON"]}}
}
