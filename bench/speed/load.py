"""Load from wrk, and single timed requests."""

import http.client
import json
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from bench.rig import DRIVER, KEY
from bench.speed.texts import corpus


class Target(NamedTuple):
    url: str
    headers: dict = {"authorization": f"Bearer {KEY}"}


class Measured(NamedTuple):
    rate: float
    p50: float  # milliseconds
    p99: float
    failed: float


def load(target, workload, seconds, *, connections=32, pause=0.0):
    """`pause` is each connection's mean wait between requests, in milliseconds."""
    with tempfile.TemporaryDirectory() as folder:
        body, words = Path(folder, "body"), Path(folder, "words")
        body.write_text(json.dumps(workload.body, ensure_ascii=False))
        pieces = re.findall(r"[^ 。]*[ 。]", corpus(workload.text))
        words.write_text("".join(f"{json.dumps(p, ensure_ascii=False)[1:-1]}\n" for p in pieces))
        headers = {"content-type": "application/json", **target.headers}
        command = [
            *("taskset", "-c", DRIVER, "wrk", "-t1", f"-c{connections}", f"-d{seconds}s"),
            *("--timeout", "60s", "-s", Path(__file__).with_name("load.lua")),
            *(f"-H{name}: {value}" for name, value in headers.items()),
            *(target.url + workload.path, "--", body, words, workload.size, pause),
        ]
        report = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    measured = Measured(**json.loads(report.stdout.splitlines()[-1]))
    if measured.failed > 0.005:
        raise SystemExit(f"{measured.failed:.1%} of the requests to {target.url} failed.")
    return measured


def throughput(target, workload, seconds, connections=32, warm_up=1):
    """After a warm-up, which also lets the history be seen once."""
    with Client(target) as client:
        client.post(workload.path, workload.with_text("Hello."))
    load(target, workload, warm_up, connections=connections)
    return load(target, workload, seconds, connections=connections).rate


class Client:
    """One connection, with little cost of its own."""

    def __init__(self, target):
        self._headers = {"content-type": "application/json", **target.headers}
        self._connection = http.client.HTTPConnection(urlsplit(target.url).netloc, timeout=120)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._connection.close()

    def post(self, path, body, headers=None, *, until=None):
        """Milliseconds to the whole answer, or to the first line that holds `until`."""
        data, started = body.encode(), time.perf_counter()
        self._connection.request("POST", path, data, self._headers | (headers or {}))
        response = self._connection.getresponse()
        while until and until not in (line := response.readline()):
            if not line:
                raise SystemExit(f"The answer to {path} never held {until}.")
        took = time.perf_counter() - started
        answer = response.read()
        if response.status != 200 or b'"isError":true' in answer:
            raise SystemExit(f"{path} answered {response.status}: {answer[:500]}")
        return 1000 * (took if until else time.perf_counter() - started)


def median_of(times, measure):
    """The first tenth is a warm-up."""
    return statistics.median([measure() for _ in range(times)][times // 10 :])
