"""Measures the detectors on labelled files."""
