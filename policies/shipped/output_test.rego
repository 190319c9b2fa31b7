package stanchion.shipped.output_test

import data.stanchion.fixtures_test as fixtures

rules(review, findings) := fixtures.rules_of(fixtures.decide(
	{"output": object.union({"refuse": [], "hold": []}, review)},
	[{"stage": "output", "output": {"findings": findings}}],
))

test_only_the_listed_findings_refuse if {
	rules({"refuse": ["schema"]}, ["link"]) == set()
	rules({"refuse": ["schema"]}, ["link", "schema"]) == {"deny schema"}
}

test_a_hold_outranks_a_refusal if rules({"refuse": ["judge"], "hold": ["judge"]}, ["judge"]) == {"hold judge"}

test_every_reply_can_be_held if rules({"hold": ["always"]}, []) == {"hold review"}
