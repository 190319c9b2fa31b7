"""Five agents behind the gateway. Run one with `python -m examples NAME`."""
