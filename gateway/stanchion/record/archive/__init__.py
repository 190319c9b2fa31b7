"""Where the history is kept: beside the state, in SQLite or Redis."""
