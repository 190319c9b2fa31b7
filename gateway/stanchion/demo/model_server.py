"""The scripted model on a free loopback port, in a thread of its own."""

import socket
import threading
from typing import Self

import uvicorn

from stanchion.demo.scripted_model import ScriptedModel


class ModelServer(ScriptedModel):
    """Serves inside a `with` block."""

    url: str  # the base URL as Anthropic's SDK takes it
    openai_url: str

    def __enter__(self) -> Self:
        listener = socket.create_server(("127.0.0.1", 0), backlog=2048)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.openai_url = f"{self.url}/v1"
        config = uvicorn.Config(
            self,
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            timeout_keep_alive=600,
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.should_exit = True
        self._thread.join()
