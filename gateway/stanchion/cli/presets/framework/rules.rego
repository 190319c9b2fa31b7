# Your rules add messages to the sets deny, hold and warn. The strictest verdict wins.
# `stanchion schema input` lists the facts, and `stanchion policy test` runs the tests.
package stanchion.rules

import data.stanchion.lib

deny contains "Nothing is deleted after a suspected prompt injection. Start a new conversation." if {
	lib.calls("delete_*")
	input.session.injected
}
