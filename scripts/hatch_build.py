"""Puts OPA, its licences and the shipped Rego into the wheel."""

import asyncio
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class WheelContents(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._download = TemporaryDirectory()
        if version != "editable":  # which reads policies/ in the checkout
            build_data["force_include"].update(self._shipped_rego())
        if not os.environ.get("STANCHION_BUILD_WITHOUT_OPA"):
            self._add_opa(build_data)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._download.cleanup()

    def _shipped_rego(self) -> dict[str, str]:
        policies = Path(self.root, "policies")
        return {
            str(path): f"stanchion/policy/rego/{path.relative_to(policies)}"
            for path in sorted(policies.rglob("*"))
            if path.suffix in {".rego", ".json"} and not path.stem.endswith("_test")
        }

    def _add_opa(self, build_data: dict[str, Any]) -> None:
        sys.path.insert(0, str(Path(__file__).parent))
        import conda_forge

        folder = Path(self._download.name)
        asyncio.run(conda_forge.unpack_opa(folder))
        build_data["shared_scripts"][str(folder / "bin" / "opa")] = "opa"
        build_data["extra_metadata"][str(folder / "info" / "licenses")] = "opa-licenses"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{conda_forge.WHEEL_PLATFORMS[conda_forge.this_platform()]}"
