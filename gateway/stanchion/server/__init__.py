"""`stanchion serve`: the two ports, reloading, workers and a graceful end."""
