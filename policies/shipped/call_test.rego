package stanchion.shipped.call_test

import data.stanchion.fixtures_test as fixtures

rules(session, changes) := fixtures.rules_of(fixtures.decide({}, array.concat(
	[fixtures.call, {"session": session}],
	[{"call": change} | some change in changes],
)))

rule(settings) := {"rule": settings}

to(origins) := {
	"args": {"to": origins},
	"sources": [{"argument": "to", "origin": origin, "destination": true} | some origin in origins],
}

checked(steps) := {
	"args": {"code": "A"},
	"rule": {"requires": [{"tool": "check", "same": ["code"], "result": {"hits.0.listed": false}}]},
	"steps": [object.union(_clean, step) | some step in steps],
}

_clean := {"tool": "check", "args": {"code": "A"}, "ok": true, "result": {"hits": [{"listed": false}]}}

_tainted := {"tainted": true}

_mail := rule({"approval": "untrusted", "destinations": ["to"]})

test_a_call_must_be_allowed_declared_and_valid if {
	rules({}, []) == set()
	rules({}, [{"name": "wipe"}]) == {"deny allowlist"}
	rules({}, [{"declared": false}]) == {"deny undeclared"}
	rules({}, [{"schema_errors": ["to is required"]}]) == {"deny schema"}
}

test_risk_decides_who_must_approve if {
	rules({}, [rule({"risk": "read", "approval": "always"})]) == set()
	rules({}, [rule({"approval": "always"})]) == {"hold approval"}
	rules({}, [rule({"risk": "critical"})]) == {"hold critical"}
}

test_a_rule_may_let_a_call_without_a_destination_run if {
	own := rule({"without_destination": "allow"})
	rules(_tainted, [_mail, own, to([])]) == set()
	rules(_tainted, [_mail, own, to(["untrusted_tool"])]) == {"hold untrusted"}
}

test_an_untrusted_write_runs_until_the_session_is_tainted if {
	rules({}, [_mail, to(["none"])]) == set()
	rules(_tainted, [_mail, to(["none"])]) == {"hold untrusted"}
}

test_in_a_tainted_session_every_destination_must_be_trusted if {
	rules(_tainted, [_mail, to(["user", "operator", "trusted_tool", "allowlist"])]) == set()
	rules(_tainted, [_mail, to(["user", "untrusted_tool"])]) == {"hold untrusted"}
	rules(_tainted, [_mail, to([])]) == {"hold untrusted"}
	rules(_tainted, [_mail, to(["user"]), rule({"destinations": []})]) == {"hold untrusted"}
}

test_a_read_that_reaches_outside_is_judged_likewise if {
	fetch := rule({"risk": "read", "approval": "always", "destinations": ["to"]})
	rules(_tainted, [fetch, to(["user"])]) == set()
	rules(_tainted, [fetch, to(["untrusted_tool"])]) == {"hold untrusted"}
	rules(_tainted, [fetch, {"args": {"to": "never traced"}}]) == {"hold untrusted"}
	rules(_tainted, [fetch, {"sources": [{"argument": "a", "origin": "none", "destination": true}]}]) == {"hold untrusted"}
	rules(_tainted, [fetch, to([])]) == set()
}

test_a_grant_lifts_only_the_ordinary_hold if {
	granted := {"granted": true}
	rules({}, [granted, rule({"approval": "always"})]) == set()
	rules(_tainted, [granted, _mail]) == set()
	rules({}, [granted, rule({"risk": "critical"})]) == {"hold critical"}
	rules({"degraded": true}, [granted]) == {"hold degraded"}
}

test_a_troubled_session_holds_writes_and_lets_reads_go_on if {
	trouble := {"degraded": true, "unknown_outcome": true}
	rules(trouble, []) == {"hold degraded", "hold unknown_outcome"}
	rules(trouble, [rule({"risk": "read"})]) == set()
}

test_a_value_that_was_not_restored_stops_the_call[cause] if {
	some cause, expected in {"not_revealed": "hold unrestored", "url": "hold unrestored", "unknown": "deny unrestored"}
	rules({}, [{"unrestored": [{"argument": "body", "type": "SECRET", "cause": cause}]}]) == {expected}
}

test_a_loop_is_stopped_at_its_limit[counter] if {
	some counter, limit in {"identical": 4, "same_call": 20, "cycles": 3}
	rules({}, [{"repeats": {counter: limit - 1}}]) == set()
	rules({}, [{"repeats": {counter: limit}}]) == {"deny loop"}
}

test_a_required_step_passes[index] if {
	some index, steps in [[{}], [{"ok": false}, {}], [{}, {"args": {"code": "B"}, "ok": false}]]
	rules({}, [checked(steps)]) == set()
}

test_a_required_step_does_not_pass[index] if {
	listed := {"result": {"hits": [{"listed": true}]}}
	some index, steps in [
		[],
		[{"tool": "other"}],
		[{"args": {"code": "B"}}],
		[{}, {"ok": false}],
		[{}, listed],
		[{"result": "not JSON"}],
	]
	rules({}, [checked(steps)]) == {"deny requires"}
}

test_a_requirement_may_be_a_name if {
	rules({}, [checked([{"args": {"code": "B"}}]), rule({"requires": ["check"]})]) == set()
	rules({}, [checked([]), rule({"requires": ["check"]})]) == {"deny requires"}
}

test_an_argument_with_a_parser_must_have_been_parsed if {
	rules({}, [{"args": {"q": "a"}}, rule({"arguments": {"q": {"kind": "sql"}}})]) == {"deny argument"}
}
