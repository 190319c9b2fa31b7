"""Builds the name and address taggers that ship in stanchion.detect.pii."""
