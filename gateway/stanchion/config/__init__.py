"""stanchion.yaml: its schema, and how it is loaded and checked."""
