"""Finding the OPA binary, and running its one-off commands."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

from stanchion.config.policy import PolicySource
from stanchion.config.problems import ConfigError, Problem

# OPA gets none of the gateway's credentials. It serves one worker, and a second thread would
# only add to the CPU time of each decision.
ENVIRONMENT = {"GOMAXPROCS": "1", "GOGC": "200"}


def find_opa(source: PolicySource) -> Path:
    if source.opa:
        if not (source.opa.is_file() and os.access(source.opa, os.X_OK)):
            raise ConfigError(Problem(source.opa, None, "is not a program. Correct policy.opa."))
        return source.opa
    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    folders = os.pathsep.join(sysconfig.get_path("scripts", scheme) for scheme in schemes)
    found = shutil.which("opa", path=folders) or shutil.which("opa")
    if not found:
        raise ConfigError("OPA was not found. Reinstall Stanchion, or name one in policy.opa.")
    return Path(found).absolute()


def run_opa(
    opa: Path, *arguments: str, folder: Path | None = None, stdin: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            [opa, *arguments], cwd=folder, env=ENVIRONMENT, input=stdin, capture_output=True
        )
    except OSError as error:
        raise ConfigError(Problem(opa, None, f"does not run: {error.strerror}.")) from None
