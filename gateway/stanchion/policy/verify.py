"""Checking a policy before it decides anything."""

from pathlib import Path
from typing import NamedTuple

from stanchion.config.problems import Problem
from stanchion.config.root import Config
from stanchion.policy.bundle import Bundle


class Verified(NamedTuple):
    warnings: list[Problem]
    deterministic: bool


def verify(opa: Path, bundle: Bundle, config: Config) -> Verified:
    return Verified([], not any(module.custom for module in bundle.modules))
