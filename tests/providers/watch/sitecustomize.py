"""Runs in the gateway under test. It refuses and logs any connection that was not named."""

import os
import sys

PORTS = {int(port) for port in os.environ["ALLOWED_PORTS"].split()}


def watch(event, args):
    if event == "socket.connect" and isinstance(args[1], tuple):
        allowed, target = args[1][0] == "127.0.0.1" and args[1][1] in PORTS, args[1]
    elif event == "socket.getaddrinfo":
        allowed, target = args[0] in ("127.0.0.1", b"127.0.0.1"), args[0]
    else:
        return
    if not allowed:
        print(f"STRAY CONNECTION {target}", file=sys.stderr, flush=True)
        raise PermissionError(target)


sys.addaudithook(watch)
