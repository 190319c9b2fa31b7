"""The guards, written once for every door and dialect."""
