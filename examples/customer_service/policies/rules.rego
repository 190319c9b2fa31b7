package stanchion.rules

# An order number begins with the number of its customer, as in C17-4410.
deny contains "That order is not this customer's. Say so, and tell nothing about it." if {
	input.call.name in {"lookup_order", "refund"}
	not own_order
}

own_order if regex.split(`-\d+$`, input.call.args.order_id) == [input.user.id, ""]
