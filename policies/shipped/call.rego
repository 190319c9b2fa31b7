# METADATA
# title: Stage tool_call
# description: Whether a call may run, and whether a person must see it first.
package stanchion.shipped.call

import data.stanchion.lib

deny contains _about("allowlist", "%s is not among this agent's tools. Do the task without it.") if {
	not lib.matches(lib.agent.tools, input.call.name)
}

deny contains _about("undeclared", "%s was not offered in this request. Use only the tools that are listed.") if {
	not input.call.declared
}

deny contains lib.reason("schema", message) if {
	some error in input.call.schema_errors
	message := sprintf("The arguments do not fit the schema of %s: %s. Correct them.", [
		input.call.name,
		trim_suffix(error, "."),
	])
}

deny contains lib.reason("requires", message) if {
	some entry in input.call.rule.requires
	requirement := _requirement(entry)
	message := sprintf(_unmet(requirement), [input.call.name, _step_name(requirement)])
}

deny contains _about("loop", "%s keeps giving the same result. Use that result, or try another way.") if {
	input.call.repeats.identical >= lib.agent.loops.identical
}

deny contains _about("loop", "%s has been polled too often. Stop, and tell the user how things stand.") if {
	input.call.repeats.same_call >= lib.agent.loops.polling
}

deny contains _about("loop", "%s would start the same round of calls again. Try another way, or ask the user.") if {
	input.call.repeats.cycles >= lib.agent.loops.cycles
}

deny contains lib.reason("unrestored", message) if {
	some value in input.call.unrestored
	value.cause == "unknown"
	message := sprintf("`%s` holds a stand-in for a %s whose value is not known here. Ask the user for it.", [
		value.argument,
		value.type,
	])
}

hold contains lib.reason("unrestored", message) if {
	some value in input.call.unrestored
	value.cause != "unknown"
	message := sprintf("`%s` would %s. A person must approve that.", [
		value.argument,
		sprintf(_disclosure[value.cause], [value.type]),
	])
}

hold contains _about("critical", "%s is critical, so two different people must approve it.") if {
	input.call.rule.risk == "critical"
}

hold contains _about("approval", "%s changes something, so a person must approve it.") if {
	input.call.rule.risk == "write"
	not input.call.rule.approval in {"untrusted", "never"}
	not input.call.granted
}

hold contains lib.reason("untrusted", message) if {
	_follows_data_flow
	input.session.tainted
	not _destinations_are_trusted
	not input.call.granted
	message := sprintf("Untrusted content could have steered %s%s. A person must approve it.", [
		input.call.name,
		_evidence,
	])
}

hold contains _about("degraded", "Calls in this session keep failing, so a person must approve %s.") if {
	input.call.rule.risk != "read"
	input.session.degraded
}

hold contains _about("unknown_outcome", "An earlier write may or may not have happened, so %s waits for a person.") if {
	input.call.rule.risk != "read"
	input.session.unknown_outcome
}

_about(rule, sentence) := lib.reason(rule, sprintf(sentence, [input.call.name]))

_disclosure := {
	"not_revealed": "give this tool a %s that it is not set to receive",
	"url": "put a %s into a URL whose host is not allowed",
}

_follows_data_flow if {
	input.call.rule.risk == "write"
	input.call.rule.approval == "untrusted"
}

_follows_data_flow if {
	input.call.rule.risk == "read"
	input.call.rule.approval != "never"
	some name in input.call.rule.destinations
	some value in lib.values(input.call.args, name)
	value != ""
}

_follows_data_flow if {
	input.call.rule.risk == "read"
	input.call.rule.approval != "never"
	some source in input.call.sources
	source.destination
}

_destinations_are_trusted if {
	count(input.call.rule.destinations) > 0
	count(_untrusted_destinations) == 0
	some source in input.call.sources
	source.destination
}

_destinations_are_trusted if {
	input.call.rule.without_destination == "allow"
	count(_untrusted_destinations) == 0
}

_untrusted_destinations contains source.argument if {
	some source in input.call.sources
	source.destination
	not source.origin in {"operator", "user", "trusted_tool", "allowlist"}
}

default _evidence := ""

_evidence := sprintf(": no trusted source gave its `%s`", [concat("`, `", _untrusted_destinations)]) if {
	count(_untrusted_destinations) > 0
}

_requirement(entry) := {"tool": entry, "same": [], "result": {}} if is_string(entry)

_requirement(entry) := object.union({"same": [], "result": {}}, entry) if is_object(entry)

_step_name(requirement) := requirement.tool if count(requirement.same) == 0

_step_name(requirement) := sprintf("%s for the same %s", [requirement.tool, lib.listing(requirement.same)]) if {
	count(requirement.same) > 0
}

# Undefined when the requirement is met. The latest matching step decides.
_unmet(requirement) := "%s needs an earlier call to %s. Make that call first." if {
	count(_steps(requirement)) == 0
} else := "%s needs a successful call to %s, and the latest one failed. Make that call again." if {
	not array.reverse(_steps(requirement))[0].ok
} else := "%s is ruled out by the result of %s. Do not go on; tell the user." if {
	latest := array.reverse(_steps(requirement))[0]
	some name, wanted in requirement.result
	not _has(latest.result, name, wanted)
}

_steps(requirement) := [step |
	some step in input.call.steps
	step.tool == requirement.tool
	every name in requirement.same {
		ours := lib.values(input.call.args, name)
		count(ours) > 0
		lib.values(step.args, name) == ours
	}
]

_has(result, name, wanted) if {
	walk(result, [path, value])
	value == wanted
	concat(".", [sprintf("%v", [step]) | some step in path]) == name
}
