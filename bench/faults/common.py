"""What the parts share: a Redis, a client, and a way to fail."""

import uuid
from contextlib import contextmanager

from bench.rig import DRIVER, KEY, free_port, running
from stanchion.upstream.http import new_client

SECRET = {"STANCHION_SECRET": "the master secret of the benchmark's replicas"}
CHAT = "/v1/chat/completions"


@contextmanager
def redis(folder):
    """Yields the URL of a server that is set up as docs/storage.md asks."""
    port = free_port()
    settings = ("--bind", "127.0.0.1", "--appendonly", "yes", "--appendfsync", "always")
    command = ("redis-server", "--port", port, *settings)
    with running(command, port, folder / "redis.log", core=DRIVER, cwd=folder):
        yield f"redis://127.0.0.1:{port}/0"


class Client:
    def __init__(self):
        self._http = new_client(timeout=120)

    def request(self, url, body=None, *, key=KEY, session=None):
        """A GET, or with a body a POST, that is still to be sent."""
        request = self._http.get(url) if body is None else self._http.post(url).body_json(body)
        request = request.bearer_auth(key)
        return request.header("x-stanchion-session", session) if session else request

    async def send(self, url, body=None, **options):
        response = await self.request(url, body, **options).build().send()
        return response.status, await response.json()


def chat(text, **settings):
    return {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": text}], **settings}


def tag():
    """Letters only, so that no detector takes it for an identifier."""
    return "".join(chr(97 + byte % 26) for byte in uuid.uuid4().bytes[:12])


def require(holds, claim):
    if not holds:
        raise AssertionError(f"This claim is broken: {claim}")
