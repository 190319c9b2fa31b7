package stanchion.rules

# Triage reads only text, and a photo may show a hazard that the text does not mention.
hold contains "Nothing has read this ticket's attachment, so a person must." if {
	input.stage == "input"
	count(input.request.uninspected) > 0
}
