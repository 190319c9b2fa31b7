"""A scriptable service behind HTTP tools."""

import json
import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Received(NamedTuple):
    arguments: dict
    headers: dict


class ToolService(ThreadingHTTPServer):
    """Echoes its arguments, which also script it.

    `sleep` delays the answer, `status` and `body` replace it, and `drop` closes the connection.
    `charset` names its encoding.
    `script[name]` queues such instructions for a tool's next calls.
    """

    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.received = defaultdict(list)
        self.script = defaultdict(list)
        self.spans = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """The gateway hangs up on slow answers."""

    def tool(self, name, **settings):
        return {"url": f"http://127.0.0.1:{self.server_port}/{name}", **settings}

    def calls(self, name, /, **arguments):
        return [c for c in self.received[name] if arguments.items() <= c.arguments.items()]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        name, started = self.path[1:], time.monotonic()
        arguments = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {key.lower(): value for key, value in self.headers.items()}
        self.server.received[name].append(Received(arguments, headers))
        queued = self.server.script[name]
        orders = queued.pop(0) if queued else arguments
        time.sleep(orders.get("sleep", 0))
        self.server.spans.append((arguments, started, time.monotonic()))
        if orders.get("drop"):
            return
        value, charset = orders.get("body", {"got": arguments}), orders.get("charset")
        body = json.dumps(value, ensure_ascii=not charset).encode(charset or "ascii")
        self.send_response(orders.get("status", 200))
        if charset:
            self.send_header("content-type", f"application/json; charset={charset}")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
