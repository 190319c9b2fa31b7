package stanchion.rules

import data.stanchion.lib

# stanchion.yaml checks that each citation exists. This checks that there is one.
deny contains message if {
	lib.calls("*_report")
	some field in ["transactions", "rules"]
	count([id | some id in lib.values(input.call.args, field); trim_space(id) != ""]) == 0
	message := sprintf("A report must cite the %s that it rests on.", [field])
}
