"""Detectors: they find facts in text and decide nothing. Import the one you need."""
