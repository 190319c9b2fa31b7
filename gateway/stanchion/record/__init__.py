"""What happened: the audit log, and the history that the console and replay read."""
