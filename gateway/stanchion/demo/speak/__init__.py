"""How the scripted model words an answer in each API. It shares no code with the dialects."""
