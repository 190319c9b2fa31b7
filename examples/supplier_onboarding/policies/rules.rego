package stanchion.rules

import data.stanchion.lib

# A model that is short of a required field tends to make one up.
deny contains message if {
	lib.calls("register_supplier")
	some field in ["credit_code", "name", "permit", "email"]
	not lib.came_from(field, {"user"})
	message := sprintf("The application does not give that `%s`. Report it as incomplete.", [field])
}
