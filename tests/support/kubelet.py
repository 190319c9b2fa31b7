"""Runs a rendered release's containers as local processes, as a kubelet would run them.

Mount paths move under a temporary folder and addresses to free loopback ports. Everything else is
used as the chart wrote it.
"""

import os
import re
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import httpx

from support.chart import pod
from support.redis import free_port, wait_until


class Kubelet(ExitStack):
    def __init__(self, root, secrets):
        super().__init__()
        self.root = root
        self.secrets = secrets
        self.ports = {port: free_port() for port in (6379, 8080, 8081, 8181, 8282)}

    def install(self, release):
        self.deliver(release)
        [redis] = pod(release, "stanchion-redis")["containers"]
        self._start(redis, [], "--bind", "127.0.0.1", "--port", str(self.ports[6379]))
        ping = ["redis-cli", "-p", str(self.ports[6379]), "ping"]
        wait_until(lambda: subprocess.run(ping, capture_output=True).stdout, "Redis")
        spec = pod(release)
        for container in spec.get("initContainers", []) + spec["containers"]:
            process = self._start(container, ["stanchion"])
            self._wait_for(container, process)
        return process

    def deliver(self, release):
        """Fill the volumes, and swap in their content at one stroke."""
        spec = pod(release)
        volumes = {volume["name"]: volume for volume in spec["volumes"]}
        for mount in spec["containers"][0]["volumeMounts"]:
            folder = self.root / mount["mountPath"].lstrip("/")
            folder.mkdir(parents=True, exist_ok=True)
            volume = volumes.get(mount["name"], {})
            if source := volume.get("configMap"):
                files = release["ConfigMap", source["name"]]["data"]
                _project({name: self._local(text) for name, text in files.items()}, folder)
            elif source := volume.get("secret"):
                _project(self.secrets[source["secretName"]], folder)

    def probe(self, container, kind):
        asked = container[kind]["httpGet"]
        named = {port["name"]: port["containerPort"] for port in container.get("ports", [])}
        port = self.ports[named.get(asked["port"], asked["port"])]
        url = f"{asked.get('scheme', 'http')}://127.0.0.1:{port}{asked['path']}"
        try:
            return httpx.get(url, verify=False).is_success
        except httpx.TransportError:
            return False

    def _start(self, container, entrypoint, *more):
        variables = {}
        for source in container.get("envFrom", []):
            variables |= self.secrets[source["secretRef"]["name"]]
        for variable in container.get("env", []):
            source = variable["valueFrom"]["secretKeyRef"]
            variables[variable["name"]] = self.secrets[source["name"]][source["key"]]
        command = [
            re.sub(r"\$\((\w+)\)", lambda name: variables[name[1]], self._local(word))
            for word in container.get("command", entrypoint) + container.get("args", [])
        ]
        process = self.enter_context(
            subprocess.Popen([*command, *more], env={"PATH": os.environ["PATH"]} | variables)
        )
        self.callback(lambda: (process.terminate(), process.wait()))
        return process

    def _wait_for(self, container, process):
        def answers():
            assert process.poll() is None, f"{container['name']} has stopped"
            return all(self.probe(container, key) for key in container if key.endswith("Probe"))

        wait_until(answers, container["name"], timeout=60)

    def _local(self, text):
        if text == "/data":
            return tempfile.mkdtemp(dir=self.root)
        text = re.sub(r"(/etc|/var/lib)/stanchion", rf"{self.root}\g<0>", text)
        return re.sub(
            r"(?:0\.0\.0\.0|127\.0\.0\.1|stanchion-redis):(\d+)",
            lambda address: f"127.0.0.1:{self.ports.get(int(address[1]), address[1])}",
            text,
        )


def _project(files, folder):
    """Kubernetes's layout: each file is a link through `..data`, itself a link to a version."""
    version = Path(tempfile.mkdtemp(prefix="..", dir=folder))
    for name, text in files.items():
        (version / name).write_text(text)
    (folder / "..data_tmp").symlink_to(version.name)
    (folder / "..data_tmp").replace(folder / "..data")
    for name in files:
        if not (folder / name).is_symlink():
            (folder / name).symlink_to(f"..data/{name}")
