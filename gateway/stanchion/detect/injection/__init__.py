"""Finds instructions planted in text that a model will read."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stanchion.detect.injection.detector import InjectionDetector

__all__ = ["InjectionDetector"]


def __getattr__(name: str) -> object:
    # Reading a configuration imports this package for its settings, and must not load NumPy.
    if name == "InjectionDetector":
        from stanchion.detect.injection.detector import InjectionDetector

        return InjectionDetector
    raise AttributeError(name)
