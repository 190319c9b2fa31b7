"""Rebuilds the models that ship in the wheel."""
