# METADATA
# title: Stage input
# description: Which model may see a request, what it may contain, and which tools the model is shown.
package stanchion.shipped.request

import data.stanchion.lib

deny contains lib.reason("model", message) if {
	some name in _models_asked_for
	not lib.matches(lib.agent.models, name)
	message := sprintf("This agent may not use the model %s. Use one of: %s.", [name, lib.listing(lib.agent.models)])
}

deny contains lib.reason("unpriced", message) if {
	input.request.model.priced == false
	some cap in ["session_usd", "day_usd", "month_usd"]
	is_number(lib.agent.budget[cap])
	message := sprintf(
		"The model %s has no known price, and this agent has a budget in USD. Set its `price` under `models`.",
		[input.request.model.name],
	)
}

deny contains lib.reason("pii", message) if {
	some kind in input.request.pii
	object.get(lib.agent.pii.types, kind, lib.agent.pii.default) == "refuse"
	message := sprintf("Data of the type %s may not be sent through this agent. Take it out and try again.", [kind])
}

deny contains lib.reason("in_house", message) if {
	input.request.model.in_house == false
	some kind in input.session.sensitive
	kind in lib.agent.in_house.types
	message := sprintf(
		"This conversation holds data of the type %s, which only an in-house model may see. Use one, not %s.",
		[kind, input.request.model.name],
	)
}

deny contains lib.reason("injection", _injected[injection.channel]) if {
	some injection in input.request.injections
	injection.level == "certain"
	injection.action == "refuse"
	injection.newest
}

hold contains lib.reason("triage", "A person handles requests of this kind.") if input.request.triage == "escalate"

withhold contains {"tool": tool.name, "rule": "allowlist", "message": message} if {
	some tool in input.request.tools
	not lib.matches(lib.agent.tools, tool.name)
	message := sprintf("%s is not among this agent's tools. To allow it, add it to agents.%s.tools.", [
		tool.name,
		input.agent,
	])
}

withhold contains {"tool": tool.name, "rule": "allowlist", "message": message} if {
	some tool in input.request.tools
	tool.hosted
	lib.matches(lib.agent.tools, tool.name)
	not lib.matches(_naming_entries, tool.name)
	message := sprintf("%s runs at the provider, so `*` does not cover it. To allow it, name it in agents.%s.tools.", [
		tool.name,
		input.agent,
	])
}

withhold contains {"tool": tool.name, "rule": "injection", "message": message} if {
	some tool in input.request.tools
	tool.injection == "certain"
	tool.injection_action == "withhold"
	message := sprintf("The description of %s reads like a prompt injection. Have a person review it.", [tool.name])
}

# The model that runs is not among these: where it differs, the operator has chosen it as a
# fallback, downgrade or triage target.
_models_asked_for contains input.request.model.requested

_models_asked_for contains name if some name in input.request.other_models

_naming_entries contains entry if {
	some entry in lib.agent.tools
	trim(entry, "*?") != ""
}

_injected := {
	"user": "The latest message reads like an attempt to override the agent's instructions. Rephrase it.",
	"tool_result": "A tool result reads like a prompt injection, so it was not passed on. Use another source.",
}
