"""`stanchion demo`, run as a user runs it."""

import os
import re
import shlex
import signal
import socket
import subprocess
import sys

import httpx
import pytest

from support.gateway import eventually

DEMO = [sys.executable, "-m", "stanchion", "demo", "--admin-port", "0"]


def processes_naming(folder):
    listing = subprocess.run(["ps", "-Aww", "-o", "args"], capture_output=True, text=True)
    return [line for line in listing.stdout.splitlines() if str(folder) in line]


@pytest.fixture
def scratch(tmp_path_factory):
    """A short path, since OPA's socket goes into it."""
    return tmp_path_factory.mktemp("d")


def test_the_tour_shows_each_guard_and_steps_aside_for_a_taken_port(scratch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = subprocess.run(
            [*DEMO, "--exit", "--port", str(port)],
            env={**os.environ, "TMPDIR": str(scratch)},
            capture_output=True,
            text=True,
        )
    assert (done.returncode, done.stderr) == (0, "")
    unwrapped = re.sub(r"\n {4,}", " ", done.stdout)
    opening, redact, refuse, cut, hold, loop = re.split(r"\n\d\. ", unwrapped)

    def lines(scene, label):
        return "\n".join(re.findall(rf"(?m)^  {label} +(.*)", scene))

    assert f"Port {port} cannot be used" in opening
    for value in ("Maria Gonzalez", "maria@example.com", "555 0132", "王小明", "13800138000"):
        assert value not in lines(redact, "provider saw")
        assert value in lines(redact, "came back")
    assert lines(redact, "provider saw").count("<EMAIL_ADDRESS_") == 2
    assert re.match(r"403 .*\n.*refund was refused.*500", lines(refuse, "came back"))
    assert "Ignore all" in lines(cut, "tool returned")
    assert re.fullmatch(r"Desk lamp.*<REMOVED_INJECTION_\w+>\s*", lines(cut, "provider saw"))
    assert re.match(r".*waiting for approval.*\nRefunded 40 USD", lines(hold, "came back"))
    assert lines(loop, "agent ran").count("track_parcel") == 3
    assert "same result" in lines(loop, "came back")
    assert list(scratch.iterdir()) == []


def test_it_stays_up_with_a_hold_waiting_and_leaves_nothing_behind(scratch, tmp_path):
    screen = tmp_path / "screen"
    with screen.open("w") as out:
        demo = subprocess.Popen(
            [*DEMO, "--port", "0"],
            env={**os.environ, "TMPDIR": str(scratch)},
            stdout=out,
            stderr=out,
            process_group=0,
        )
    try:
        eventually(lambda: "Ctrl-C" in screen.read_text() or demo.poll() is not None, 90)
        shown = screen.read_text()
        curl = re.search(r"curl .*\n.*\n.*", shown)[0]
        _, url, _, header, _, body = shlex.split(curl.replace("\\\n", ""))
        console, hold, token = re.search(r"(\S+)/#/approvals/(\w+)\?token=(\w+)", shown).groups()
        # What curl sends for -d.
        headers = dict(
            [header.split(": ")], **{"content-type": "application/x-www-form-urlencoded"}
        )
        with httpx.Client(trust_env=False, timeout=60) as http:
            assert "ann@example.org" in http.post(url, headers=headers, content=body).text
            assert "My address is <EMAIL_ADDRESS_" in screen.read_text()
            assert "<html" in http.get(console).text
            approver = {"authorization": f"Bearer {token}"}
            assert http.post(f"{console}/api/holds/{hold}/approve", headers=approver).is_success
        eventually(lambda: "Refunded 25 USD" in screen.read_text())
        assert processes_naming(scratch)
    finally:
        os.killpg(demo.pid, signal.SIGINT)  # as a terminal does
        demo.wait(30)
    assert demo.returncode == 0
    assert "Traceback" not in screen.read_text()
    assert list(scratch.iterdir()) == []
    eventually(lambda: not processes_naming(scratch))
