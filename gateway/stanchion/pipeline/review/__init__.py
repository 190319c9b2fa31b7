"""The output stage: what is done to a reply before anyone reads it."""
