"""The Helm chart, as `helm template` renders it."""

import subprocess
from pathlib import Path

import yaml

CHART = Path(__file__).parents[2] / "helm" / "stanchion"


class RefusedError(Exception):
    pass


def render(values=None, chart=CHART):
    """The release's objects, by kind and name."""
    command = ["helm", "template", "stanchion", chart, "--namespace", "agents", "--values", "-"]
    done = subprocess.run(command, input=yaml.dump(values or {}), text=True, capture_output=True)
    if done.returncode:
        raise RefusedError(done.stderr)
    objects = filter(None, yaml.load_all(done.stdout, yaml.CSafeLoader))
    return {(each["kind"], each["metadata"]["name"]): each for each in objects}


def pod(release, name="stanchion"):
    return release["StatefulSet", name]["spec"]["template"]["spec"]


def configuration(release):
    return yaml.safe_load(release["ConfigMap", "stanchion-config"]["data"]["stanchion.yaml"])
