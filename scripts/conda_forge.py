"""Programs from conda-forge, pinned by version in pyproject.toml and by hash in the lock.

python scripts/conda_forge.py install DIR   put the test tools in DIR/bin
python scripts/conda_forge.py lock          rewrite requirements/conda.txt
"""

import asyncio
import sys
import tomllib
from pathlib import Path

from rattler import BuildString, GenericVirtualPackage, PackageName, RepoDataRecord, Subdir, Version
from rattler import install as install_records
from rattler import solve as solve_specs
from rattler.exceptions import GatewayError, SolverError
from rattler.networking.client import Client
from rattler.package_streaming import download_and_extract

ROOT = Path(__file__).parent.parent
LOCK = ROOT / "requirements" / "conda.txt"
PINS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["stanchion"]["conda"]

# conda-forge's name for each supported platform, and the wheel's. OPA is statically linked.
WHEEL_PLATFORMS = {
    "linux-64": "manylinux_2_17_x86_64",
    "linux-aarch64": "manylinux_2_17_aarch64",
    "osx-64": "macosx_12_0_x86_64",
    "osx-arm64": "macosx_12_0_arm64",
}
_OLDEST_SYSTEMS = {
    "linux": {"__unix": "0", "__linux": "4.18", "__glibc": "2.28"},
    "osx": {"__unix": "0", "__osx": "13.0"},
}


def this_platform() -> str:
    platform = str(Subdir.current())
    if platform not in WHEEL_PLATFORMS:
        raise SystemExit(f"Stanchion runs on {', '.join(WHEEL_PLATFORMS)}; this is {platform}.")
    return platform


async def unpack_opa(folder: Path) -> None:
    (record,) = await _resolve([PINS["opa"]], this_platform())
    # The downloader reports the archive's hash but does not compare it.
    digest, _ = await download_and_extract(Client.default_client(), record.url, folder)
    if digest != record.sha256:
        raise SystemExit(f"{record.file_name} does not have the expected SHA-256.")


async def install_tools(folder: Path) -> None:
    records = await _resolve(PINS["tools"], this_platform())
    await install_records(records, folder.absolute(), show_progress=False)


async def lock() -> None:
    lines = ["# Written by `make lock`: platform, name, version, build, SHA-256."]
    for platform in WHEEL_PLATFORMS:
        try:
            records = await _solve([PINS["opa"], *PINS["tools"]], platform)
        except (GatewayError, SolverError):
            print(f"{platform}: left out, as the channel does not offer every pinned package")
            continue
        lines += sorted(f"{platform} {' '.join(_identity(record))}" for record in records)
    LOCK.write_text("\n".join(lines) + "\n", "utf-8")


async def _resolve(specs: list[str], platform: str) -> list[RepoDataRecord]:
    """The locked packages. A platform that the lock lacks relies on the channel's own hashes."""
    rows = [line.split() for line in LOCK.read_text("utf-8").splitlines()]
    locked = {tuple(row[1:]) for row in rows if row[0] == platform}
    builds = [f"{name} =={version} {build}" for name, version, build, _ in locked]
    records = await _solve(specs, platform, builds)
    for record in records:
        if locked and _identity(record) not in locked:
            raise SystemExit(f"{record.file_name} is not the package that {LOCK.name} names.")
    return records


async def _solve(
    specs: list[str], platform: str, constraints: list[str] | None = None
) -> list[RepoDataRecord]:
    system = _OLDEST_SYSTEMS[platform.partition("-")[0]]
    return await solve_specs(
        ["conda-forge"],
        specs,
        platforms=[Subdir(platform), Subdir("noarch")],
        constraints=constraints,
        virtual_packages=[
            GenericVirtualPackage(PackageName(name), Version(version), BuildString("0"))
            for name, version in system.items()
        ],
    )


def _identity(record: RepoDataRecord) -> tuple[str, ...]:
    digest = (record.sha256 or b"").hex()
    return record.name.normalized, str(record.version), str(record.build), digest


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["install", folder]:
            asyncio.run(install_tools(Path(folder)))
        case ["lock"]:
            asyncio.run(lock())
        case _:
            raise SystemExit(__doc__)
