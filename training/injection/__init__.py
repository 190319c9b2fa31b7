"""Trains the injection detector."""
