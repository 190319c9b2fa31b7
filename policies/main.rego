# METADATA
# title: The decision
# description: Gathers what the shipped rules and yours say. The strictest verdict wins.
package stanchion.main

import data.stanchion.lib
import data.stanchion.shipped.arguments
import data.stanchion.shipped.call
import data.stanchion.shipped.output
import data.stanchion.shipped.request

# METADATA
# description: The one document that the gateway asks for.
# entrypoint: true
decision := {
	"verdict": verdict,
	"deny": deny,
	"hold": hold,
	"warn": warn,
	"approvals": approvals,
	"withhold": withhold,
}

default verdict := "allow"

verdict := "deny" if {
	count(deny) > 0
} else := "hold" if {
	count(hold) > 0
}

default approvals := 1

approvals := 2 if input.call.rule.risk == "critical"

deny contains reason if some reason in _reasons("deny")

deny contains lib.reason("unknown", "The policy does not know this agent or request.") if not _understood

deny contains lib.reason("policy_shape", message) if {
	some name, messages in _custom
	_misshapen(messages)
	message := sprintf("The policy is faulty: `%s` must be a set of strings. Tell the gateway's operator.", [name])
}

hold contains reason if some reason in _reasons("hold")

warn contains reason if some reason in _reasons("warn")

withhold contains tool if {
	input.stage == "input"
	some tool in request.withhold
}

_shipped := {"deny": request.deny, "hold": request.hold} if input.stage == "input"

_shipped := {"deny": call.deny | _arguments.deny, "hold": call.hold | _arguments.hold} if input.stage == "tool_call"

_shipped := {"deny": output.deny, "hold": output.hold} if input.stage == "output"

default _arguments := {"deny": set(), "hold": set()}

_arguments := {"deny": arguments.deny, "hold": arguments.hold} if count(input.call.rule.arguments) > 0

_reasons(name) := shipped | custom if {
	shipped := {reason | some reason in _shipped[name]}
	custom := {lib.reason("custom", message) |
		some message in _custom[name]
		is_string(message)
	}
}

_custom["deny"] := data.stanchion.rules.deny

_custom["hold"] := data.stanchion.rules.hold

_custom["warn"] := data.stanchion.rules.warn

_misshapen(messages) if not is_set(messages)

_misshapen(messages) if {
	some message in messages
	not is_string(message)
}

# A rule whose facts are missing says nothing, so their absence must itself deny.
_understood if {
	input.version == 1
	is_object(lib.agent)
	is_boolean(input.session.tainted)
	_has_facts
}

_has_facts if {
	input.stage == "input"
	is_object(input.request)
}

_has_facts if {
	input.stage == "tool_call"
	is_string(input.call.name)
	is_object(input.call.args)
	input.call.rule.risk in {"read", "write", "critical"}
}

_has_facts if {
	input.stage == "output"
	is_object(input.output)
}
