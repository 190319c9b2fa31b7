"""Notifications from running gateways, checked with the Standard Webhooks library."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

from support.desk import EMAIL, END_USER
from support.redis import wait_until

SECRET = "whsec_c2lnbmluZyBrZXkgZm9yIHRoZXNlIHRlc3Rz"


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.status = 200
        self.attempts = []  # path, headers, body, and the status answered

    def target(self, name):
        return {"webhook": f"http://127.0.0.1:{self.server_port}/{name}", "secret": SECRET}

    def taken(self, name):
        return [
            (h, body)
            for path, h, body, status in self.attempts
            if (path, status) == (f"/{name}", 200)
        ]

    def heard(self, name, id):
        events = [Webhook(SECRET).verify(body, headers) for headers, body in self.taken(name)]
        return [
            event["type"].removeprefix("hold.") for event in events if event["data"]["id"] == id
        ]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = self.rfile.read(int(self.headers["content-length"])), self.server.status
        self.server.attempts.append((self.path, self.headers, body, status))
        self.send_response(status)
        self.send_header("content-length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_two_replicas_tell_each_event_once_and_no_value(replicas, receiver):
    slack = {"slack": receiver.target("slack")["webhook"]}
    first, second = replicas(
        notify={
            "to": {"desk": receiver.target("desk"), "slack": slack},
            "escalate": {"after": "2s", "to": {"boss": receiver.target("boss")}},
        }
    )
    quick = first.propose(f"Write to {EMAIL}", "send_email", {"to": EMAIL})["id"]
    second.post(f"holds/{quick}/deny", note=f"Not to {EMAIL}").raise_for_status()
    slow = second.hold(contact=EMAIL)
    wait_until(lambda: receiver.heard("boss", slow), "the escalation")
    first.post(f"holds/{slow}/approve").raise_for_status()
    wait_until(lambda: len(receiver.heard("boss", slow)) == 2, "the decision")
    time.sleep(2)  # A repeat would come with the next sweep.

    assert receiver.heard("desk", quick) == ["held", "denied"]
    assert receiver.heard("desk", slow) == ["held", "approved"]
    assert receiver.heard("boss", slow) == ["escalated", "approved"]
    messages = [json.loads(body)["text"] for _, body in receiver.taken("slack")]
    assert len(messages) == 4
    assert f"/#/approvals/{quick}|" in messages[0]
    sent = b"".join(body for _, _, body, _ in receiver.attempts).decode()
    assert EMAIL not in sent
    assert END_USER not in sent


def test_messages_outlive_a_failing_target_and_a_crash(own_desk, receiver):
    receiver.status = 503
    escalate = {"after": "1h", "to": {"boss": receiver.target("boss")}}
    desk = own_desk(notify={"to": {"desk": receiver.target("desk")}, "escalate": escalate})
    tried = desk.hold()
    wait_until(lambda: desk.gateway.log.count("HTTP 503") >= 2, "a retry")
    desk.gateway.kill()
    # Held by a worker that died before it told anyone, and left to expire.
    untold = desk.plant(tool="refund", arguments={}, expires=time.time() + 0.2)
    receiver.status = 200
    desk.gateway.start()

    wait_until(lambda: receiver.heard("desk", tried) == ["held"], "the retried message")
    wait_until(lambda: receiver.heard("desk", untold) == ["held", "expired"], "the untold hold")
    wait_until(lambda: receiver.heard("boss", untold) == ["escalated", "expired"], "its escalation")
    ids = {
        headers["webhook-id"] for _, headers, body, _ in receiver.attempts if tried.encode() in body
    }
    assert len(ids) == 1
    assert receiver.target("desk")["webhook"] not in desk.gateway.log
