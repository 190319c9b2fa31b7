package stanchion.shipped.request_test

import data.stanchion.fixtures_test as fixtures

rules(settings, change) := fixtures.rules_of(fixtures.decide(settings, [fixtures.request, change]))

model(change) := {"request": {"model": change}}

tool(change) := {"request": {"tools": [object.union({"name": "lookup", "injection_action": "withhold"}, change)]}}

injection(change) := {"request": {"injections": [object.union(_attack, change)]}}

_attack := {"channel": "user", "level": "certain", "action": "refuse", "newest": true}

test_models_are_those_asked_for if {
	rules({}, {}) == set()
	rules({}, model({"requested": "o3"})) == {"deny model"}
	rules({}, {"request": {"other_models": ["gpt-5", "o3"]}}) == {"deny model"}
	rules({}, model({"name": "the-operators-fallback"})) == set()
}

test_an_unpriced_model_is_refused_under_a_cap_in_usd if {
	rules({"budget": {"day_usd": 0}}, model({"priced": false})) == {"deny unpriced"}
	rules({"budget": {"day_usd": 5}}, {}) == set()
	rules({"budget": {"day_tokens": 5}}, model({"priced": false})) == set()
}

test_data_is_refused_by_type_or_by_default if {
	card := {"request": {"pii": ["CREDIT_CARD"]}}
	rules({}, card) == set()
	rules({"pii": {"types": {"CREDIT_CARD": "refuse"}}}, card) == {"deny pii"}
	rules({"pii": {"default": "refuse"}}, card) == {"deny pii"}
	rules({"pii": {"default": "refuse", "types": {"CREDIT_CARD": "mask"}}}, card) == set()
}

test_listed_data_goes_only_to_an_in_house_model if {
	settings := {"in_house": {"types": ["IBAN_CODE"]}}
	iban := {"session": {"sensitive": ["IBAN_CODE"]}}
	rules(settings, iban) == {"deny in_house"}
	rules(settings, object.union(iban, model({"in_house": true}))) == set()
	rules(settings, {"session": {"sensitive": ["PERSON"]}}) == set()
}

test_only_a_new_and_certain_injection_is_refused if {
	rules({}, injection({})) == {"deny injection"}
	rules({}, injection({"channel": "tool_result"})) == {"deny injection"}
	rules({}, injection({"newest": false})) == set()
	rules({}, injection({"level": "suspect"})) == set()
	rules({}, injection({"action": "cut"})) == set()
}

test_tools_off_the_list_are_withheld if {
	rules({}, tool({})) == set()
	rules({}, tool({"name": "wipe"})) == {"withhold allowlist"}
}

test_a_hosted_tool_must_be_named if {
	hosted := tool({"name": "web_search", "hosted": true})
	rules({"tools": ["*"]}, hosted) == {"withhold allowlist"}
	rules({"tools": ["*", "web_*"]}, hosted) == set()
}

test_a_poisoned_description_is_withheld if {
	rules({}, tool({"injection": "certain"})) == {"withhold injection"}
	rules({}, tool({"injection": "suspect"})) == set()
	rules({}, tool({"injection": "certain", "injection_action": "taint"})) == set()
}

test_an_escalated_request_waits_for_a_person if {
	rules({}, {"request": {"triage": "escalate"}}) == {"hold triage"}
	rules({}, {"request": {"triage": "deep"}}) == set()
}
