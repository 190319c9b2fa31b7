# METADATA
# title: Stage output
# description: Which findings of the output review refuse a reply, and which hold it for a person.
package stanchion.shipped.output

import data.stanchion.lib

deny contains lib.reason(finding, _message(finding)) if {
	some finding in input.output.findings
	finding in lib.agent.output.refuse
	not finding in lib.agent.output.hold
}

hold contains lib.reason(finding, _message(finding)) if {
	some finding in input.output.findings
	finding in lib.agent.output.hold
}

hold contains lib.reason("review", "A person reads this agent's replies before they are sent.") if {
	"always" in lib.agent.output.hold
}

_message(finding) := object.get(_messages, finding, "The reply did not pass review.")

_messages := {
	"link": "The reply has a link or image that would carry data to a host that is not allowed.",
	"prompt_leak": "The reply repeats the system prompt.",
	"forbidden": "The reply has a forbidden term.",
	"schema": "The reply is not JSON of the requested schema.",
	"quote": "The reply lacks a quotation, or has one that is not in the session's sources.",
	"judge": "The judge model did not pass the reply.",
}
