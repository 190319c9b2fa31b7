package stanchion.rules

# Git and CI run these files later, where the gateway does not see what they do.
hold contains message if {
	input.call.rule.risk != "read"
	some parsed in input.call.parsed
	some path in parsed.paths
	some folder in split(lower(path), "/")
	folder in {".git", ".github", ".husky"}
	message := sprintf("Files in %s run by themselves, so a person must approve this.", [folder])
}
