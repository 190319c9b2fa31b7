"""The demo: the real gateway between a sample agent and a scripted model."""
