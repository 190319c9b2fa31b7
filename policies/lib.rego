# METADATA
# title: Helpers
# description: For the shipped rules and for yours, after `import data.stanchion.lib`.
package stanchion.lib

# The settings of the agent that is asking.
agent := data.stanchion.config.agents[input.agent]

reason(rule, message) := {"rule": rule, "message": message}

# This is a call to a tool with that name or glob.
calls(pattern) if {
	input.stage == "tool_call"
	like(pattern, input.call.name)
}

has_role(role) if role in input.user.roles

# Every value of the argument came from one of the origins, and it has at least one.
came_from(name, origins) if {
	found := {source.origin |
		some source in input.call.sources
		startswith(lower(concat("", [source.argument, "."])), lower(concat("", [name, "."])))
	}
	count(found) > 0
	every origin in found {
		origin in origins
	}
}

# The values that a dotted name reaches, through any lists. Null counts as absent, and letter
# case is ignored because some tools ignore it.
values(args, name) := [value |
	some key, child in args
	startswith(lower(name), lower(key))
	walk(child, [path, value])
	not is_array(value)
	value != null
	lower(concat(".", [step | some step in array.concat([key], path); is_string(step)])) == lower(name)
]

# A number, also when it is written as text.
number(value) := value if is_number(value)

number(value) := to_number(value) if {
	is_string(value)
	regex.match(`^-?(0|[1-9]\d{0,30})(\.\d{1,30})?$`, value)
}

# The text matches one of the globs.
matches(patterns, text) if {
	text in patterns
} else if {
	some pattern in patterns
	like(pattern, text)
}

# As in the configuration, `*` stands for any text, `?` for one character and `[ab]` for one of these.
like(pattern, text) if {
	pattern in {text, "*"}
} else if {
	regex.match(`[*?\[]`, pattern)
	escaped := regex.replace(pattern, `[.+^$(){}|\\]`, `\$0`)
	body := strings.replace_n({"*": ".*", "?": ".", "[!": "[^"}, escaped)
	regex.match(concat("", ["(?s)^", body, "$"]), text)
}

# A normalised path lies in one of the folders. `.` holds the relative paths that do not climb out.
within(folders, path) if {
	some folder in folders
	not ".." in split(trim_prefix(path, folder), "/")
	_under(folder, path)
}

_under(".", path) if not regex.match(`^([/~]|\.\.(/|$)|[A-Za-z]:/)`, path)

_under(folder, path) if startswith(concat("", [path, "/"]), concat("", [trim_suffix(folder, "/"), "/"]))

listing(items) := concat(", ", [sprintf("%v", [item]) | some item in items]) if {
	count(items) > 0
} else := "none"
