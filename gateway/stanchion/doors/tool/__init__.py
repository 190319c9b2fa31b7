"""The tool door: the gateway runs the call, so it owns timeouts, retries and outcomes."""
