# METADATA
# description: A trusted recipient is no reason to send out a card or passport number.
package stanchion.rules

hold contains "This session has seen a card or passport number, so a person must approve what it sends." if {
	count(input.call.rule.links) > 0
	input.session.tainted
	some kind in input.session.sensitive
	kind in {"CREDIT_CARD", "US_PASSPORT", "CN_PASSPORT"}
}
