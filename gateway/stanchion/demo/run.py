"""The demo from start to end: the servers, the tour, and then the user's own requests."""

import json
import os
import socket
import tempfile
import time
from pathlib import Path
from string import Template

import click

from stanchion.demo.model_server import ModelServer
from stanchion.demo.process import ChildGateway
from stanchion.demo.screen import heading, show
from stanchion.demo.script import Say, Seen
from stanchion.demo.shop_model import respond
from stanchion.demo.tour import Tour

_OWN_REQUEST = {
    "model": "demo",
    "messages": [{"role": "user", "content": "My address is ann@example.org"}],
}


def run(port: int, admin_port: int, key: str, token: str, *, stay: bool) -> None:
    with tempfile.TemporaryDirectory(prefix="stanchion-") as folder, ModelServer(respond) as model:
        config = Path(folder, "stanchion.yaml")
        template = Template(Path(__file__).with_name(config.name).read_text())
        ports = {"port": _if_free(port), "admin_port": _if_free(admin_port)}
        urls = {"model_url": model.openai_url, "anthropic_url": model.url}
        config.write_text(template.substitute({**ports, **urls}, key=key, token=token))
        with ChildGateway(config) as gateway:
            tour = Tour(gateway, model, key, token)
            tour.run()
            if not stay:
                return
            conversation, hold = tour.leave_a_hold()
            model.default = _respond_aloud
            _invite(gateway, key, f"{gateway.admin_url}/#/approvals/{hold}?token={token}")
            while True:
                time.sleep(0.5)
                gateway.check()
                if hold and not tour.is_pending(hold):
                    heading("You have decided, and the sample agent asks again")
                    tour.collect(conversation)
                    hold = ""


def _if_free(port: int) -> int:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        click.echo(
            f"Port {port} cannot be used ({os.strerror(error.errno or 0)}), so a free one is taken."
        )
        return 0
    return port


def _invite(gateway: ChildGateway, key: str, link: str) -> None:
    heading("Send your own requests, with any OpenAI or Anthropic client and any model name")
    show("base URL", f"{gateway.url}/v1 (for Anthropic's SDK, without /v1)")
    show("key", key)
    show("configuration", gateway.config)
    click.echo(
        f"\n  curl {gateway.url}/v1/chat/completions \\\n"
        f"    -H 'Authorization: Bearer {key}' \\\n"
        f"    -d '{json.dumps(_OWN_REQUEST)}'"
    )
    heading("A refund is waiting for your decision in the console")
    click.echo(f"  {link}\n\nCtrl-C stops the demo and deletes its files.")


def _respond_aloud(seen: Seen) -> Say:
    if seen.path.endswith("/embeddings"):
        show("provider saw", str(seen.body["input"])[:1000])
        return Say()
    for text in seen.results[-1:] or seen.said[-1:]:
        show("provider saw", text[:1000])
    return respond(seen)
