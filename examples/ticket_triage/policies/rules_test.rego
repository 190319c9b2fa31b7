package stanchion.rules_test

import data.stanchion.rules

ticket(attachments) := {"stage": "input", "request": {"uninspected": attachments}}

test_text_is_left_to_triage if {
	count(rules.hold) == 0 with input as ticket([])
}

test_a_photo_goes_to_a_person if {
	count(rules.hold) == 1 with input as ticket(["image"])
}
