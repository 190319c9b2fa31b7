"""The audit log: JSON Lines files, chained with a keyed hash and anchored in the store."""
