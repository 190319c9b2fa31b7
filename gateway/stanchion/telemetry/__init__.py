"""Metrics and spans, made from batches of records after the requests have been answered."""
