# Your rules add messages to the sets deny, hold and warn. The strictest verdict wins.
# `stanchion schema input` lists the facts, and `stanchion policy test` runs the tests.
package stanchion.rules

# The agent can edit the tests, so running them can do anything.
hold contains "A file or page read like a prompt injection, so a person must approve running code." if {
	input.session.injected
	some parsed in input.call.parsed
	some command in parsed.commands
	command[0] in {"cargo", "go", "make", "mypy", "npm", "pytest", "python", "python3"}
}

# A tool whose arguments have other names than those in stanchion.yaml must not run unchecked.
hold contains "None of the arguments that policy checks is in this call, so a person must approve it." if {
	input.call.rule.approval == "never"
	count(input.call.parsed) > 0
	not names_a_file
	every parsed in input.call.parsed {
		count(array.flatten([parsed.commands, parsed.statements, parsed.errors])) == 0
	}
}

names_a_file if {
	some name, parsed in input.call.parsed
	not name in {"cwd", "workdir", "working_directory"}
	count(parsed.paths) > 0
}
