"""Finds personal data and secrets in English and Chinese text."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stanchion.detect.pii.detector import PiiDetector
    from stanchion.detect.pii.stream import SensitiveStream

__all__ = ["PiiDetector", "SensitiveStream"]


def __getattr__(name: str) -> object:
    # Reading the settings or the type names must not load Hyperscan and the models.
    if name not in __all__:
        raise AttributeError(name)
    from stanchion.detect.pii import detector

    return getattr(detector, name)
