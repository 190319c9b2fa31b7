"""Export by OTLP. Nothing here is imported unless the environment asks for it."""
