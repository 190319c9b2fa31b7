"""Runs that hold the gateway to its guarantees under load and under faults."""
