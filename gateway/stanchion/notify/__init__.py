"""Tells people about holds, by signed webhook and by Slack-compatible message."""
