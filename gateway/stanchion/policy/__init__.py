"""The Rego that decides, the OPA that runs it, and the facts that it is given."""
