# METADATA
# title: Argument rules
# description: Enforces `tools.NAME.arguments` from the configuration.
package stanchion.shipped.arguments

import data.stanchion.lib

deny contains _reason(name, demand) if {
	some [name, demand] in _breaches
	not _holds(name)
}

hold contains _reason(name, demand) if {
	some [name, demand] in _breaches
	_holds(name)
}

# Messages go into the audit log, so they say what is allowed and never quote the value.
_reason(name, demand) := lib.reason("argument", sprintf("`%s` of %s %s.", [name, input.call.name, demand]))

_holds(name) if input.call.rule.arguments[name].otherwise == "hold"

_values[name] := lib.values(input.call.args, name) if {
	some name in object.keys(input.call.rule.arguments)
}

# The rules whose argument is in this call.
_given[name] := rule if {
	some name, rule in input.call.rule.arguments
	count(_values[name]) > 0
}

_breaches contains [name, demand] if {
	some name, rule in _given
	count(rule.from) > 0
	not lib.came_from(name, rule.from)
	origins := concat(" or ", [words | some origin, words in _origins; origin in rule.from])
	demand := sprintf("must come from %s. Ask for the value instead of guessing it", [origins])
}

_breaches contains [name, "must be the id of the signed-in user. Act only for that user"] if {
	some name, rule in input.call.rule.arguments
	rule.is_user
	not _is_user(_values[name])
}

_breaches contains [name, sprintf("is only for users with one of these roles: %s", [lib.listing(rule.roles)])] if {
	some name, rule in _given
	count(rule.roles) > 0
	every role in rule.roles {
		not lib.has_role(role)
	}
}

_breaches contains [name, sprintf("must be a number of at least %v", [rule.min])] if {
	some name, rule in _given
	is_number(rule.min)
	some value in _values[name]
	not _at_least(value, rule.min)
}

_breaches contains [name, sprintf("must be a number of at most %v", [rule.max])] if {
	some name, rule in _given
	is_number(rule.max)
	some value in _values[name]
	not _at_most(value, rule.max)
}

_breaches contains [name, sprintf("must be one of: %s", [lib.listing(rule.one_of)])] if {
	some name, rule in _given
	is_array(rule.one_of)
	some value in _values[name]
	not _is_one_of(rule.one_of, value)
}

_breaches contains [name, "has a value that is not allowed. Use another one"] if {
	some name, rule in _given
	some pattern in rule.none_of
	some value in _values[name]
	lib.like(_folded(pattern), _folded(value))
}

_breaches contains [name, "was not parsed, so it cannot be checked"] if {
	some name, rule in _given
	is_string(rule.kind)
	not input.call.parsed[name]
}

_breaches contains [name, sprintf("cannot be checked: %s. Write it more plainly", [error])] if {
	some name, parsed in input.call.parsed
	some error in parsed.errors
}

_breaches contains [name, demand] if {
	some name, parsed in input.call.parsed
	allowed := input.call.rule.arguments[name].statements
	is_array(allowed)
	some statement in parsed.statements
	not statement in allowed
	demand := sprintf("has a statement of the kind %s. The allowed kinds are: %s", [statement, lib.listing(allowed)])
}

_breaches contains [name, sprintf("may use only these tables: %s", [lib.listing(allowed)])] if {
	some name, parsed in input.call.parsed
	allowed := input.call.rule.arguments[name].tables
	is_array(allowed)
	some table in parsed.tables
	not _matches_any_case(allowed, table)
}

# A function can write, or read a table that the query does not name.
_breaches contains [name, "calls a SQL function that is not allowed. Use only common ones"] if {
	some name, parsed in input.call.parsed
	rule := input.call.rule.arguments[name]
	some limit in ["statements", "tables"]
	is_array(rule[limit])
	some function in parsed.functions
	not _matches_any_case(rule.functions, function)
}

_breaches contains [name, sprintf("names a path outside `%s`", [concat("` and `", folders)])] if {
	some name, parsed in input.call.parsed
	folders := input.call.rule.arguments[name].within
	is_array(folders)
	some path in parsed.paths
	not lib.within(folders, path)
}

_breaches contains [name, sprintf("touches %s, which is protected", [pattern])] if {
	some name, parsed in input.call.parsed
	some pattern in input.call.rule.arguments[name].except_paths
	some path in parsed.paths
	lib.like(concat("", ["*/", lower(trim(pattern, "/")), "/*"]), concat("", ["/", lower(path), "/"]))
}

_breaches contains [name, sprintf("names a host that is not allowed (allowed: %s)", [lib.listing(allowed)])] if {
	some name, parsed in input.call.parsed
	allowed := input.call.rule.arguments[name].hosts
	is_array(allowed)
	some host in parsed.hosts
	not _matches_any_case(allowed, host)
}

_breaches contains [name, sprintf("runs %s that is not on the list of allowed commands", [_named(command)])] if {
	some name, parsed in input.call.parsed
	allowed := input.call.rule.arguments[name].commands
	is_array(allowed)
	some command in parsed.commands
	not _is_listed(allowed, command)
}

_breaches contains [name, sprintf("runs `%s`, which is excepted from the allowed commands", [pattern])] if {
	some name, parsed in input.call.parsed
	some command in parsed.commands
	program := lower(regex.replace(command[0], `^.*/`, ""))
	some pattern in input.call.rule.arguments[name].except_commands
	words := split(pattern, " ")
	lib.like(lower(words[0]), program)
	every word in array.slice(words, 1, count(words)) {
		_has_word(command, word)
	}
}

_origins := {
	"operator": "the system prompt",
	"user": "the user",
	"trusted_tool": "a trusted tool",
	"allowlist": "the allowed destinations",
}

_is_user(values) if {
	count(values) > 0
	every value in values {
		sprintf("%v", [value]) == input.user.id
	}
}

_at_least(value, limit) if lib.number(value) >= limit

_at_most(value, limit) if lib.number(value) <= limit

_is_one_of(allowed, value) if value in allowed

_is_one_of(allowed, value) if {
	is_string(value)
	lib.matches([pattern | some pattern in allowed; is_string(pattern)], value)
}

_folded(value) := lower(trim_space(sprintf("%v", [value])))

_matches_any_case(patterns, text) if lib.matches([lower(pattern) | some pattern in patterns], lower(text))

_is_listed(allowed, command) if {
	command[0] in allowed
} else if {
	some pattern in allowed
	_may_start(pattern, command[0])
	every index, word in split(pattern, " ") {
		lib.like(word, command[index])
	}
}

# Spares most entries of a long list the full comparison.
_may_start(pattern, program) if startswith(pattern, program)

_may_start(pattern, _) if regex.match(`^\S*[*?\[]`, pattern)

_has_word(command, pattern) if {
	some word in array.slice(command, 1, count(command))
	_is_word(pattern, word)
}

_is_word(pattern, word) if lib.like(pattern, word)

# `-f` is also in `-rf`.
_is_word(pattern, word) if {
	regex.match(`^-[A-Za-z]$`, pattern)
	regex.match(concat("", [`^-[A-Za-z0-9]*`, trim_prefix(pattern, "-")]), word)
}

# `--output` is also `--output=file`, and GNU programs take `--out` for it.
_is_word(pattern, word) if {
	regex.match(`^--[a-z]`, word)
	startswith(pattern, split(word, "=")[0])
}

_named(command) := sprintf("a `%s` command", [command[0]]) if {
	regex.match(`^[a-z][a-z_-]{0,14}[a-z0-9]$`, command[0])
} else := "a command"
