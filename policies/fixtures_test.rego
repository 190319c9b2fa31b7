# Facts for the tests, each complete, with the changes that a test asks for.
package stanchion.fixtures_test

import data.stanchion.main

agent := {
	"models": ["gpt-*"],
	"tools": ["look*", "send"],
	"budget": {"day_usd": null},
	"loops": {"identical": 4, "polling": 20, "cycles": 3},
	"pii": {"default": "placeholder", "types": {}},
	"in_house": null,
}

facts := {
	"version": 1,
	"agent": "bot",
	"user": null,
	"session": {"tainted": false, "sensitive": [], "degraded": false, "unknown_outcome": false},
}

request := {
	"stage": "input",
	"request": {"model": {"name": "gpt-4o", "requested": "gpt-4o", "in_house": false, "priced": true}},
}

call := {
	"stage": "tool_call",
	"call": {
		"name": "send",
		"args": {},
		"declared": true,
		"granted": false,
		"rule": {"risk": "write", "approval": "never", "destinations": []},
	},
}

decide(settings, changes) := decision if {
	asked := object.union_n(array.concat([facts], changes))
	agents := {"bot": object.union(agent, settings)}
	decision := main.decision with input as asked with data.stanchion.config.agents as agents
}

# Such as {"deny allowlist", "hold approval"}.
rules_of(decision) := {concat(" ", [name, reason.rule]) |
	some name in ["deny", "hold", "warn", "withhold"]
	some reason in decision[name]
}
