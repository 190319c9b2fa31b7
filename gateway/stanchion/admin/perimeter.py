"""The checks that every request to the admin port passes, and the headers of every reply."""

import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stanchion.admin.web import READING, refused
from stanchion.config.admin import Admin
from stanchion.config.lookup import matches
from stanchion.core.errors import Malformed, Refusal, TooLarge
from stanchion.pipeline.gateway import Gateway

MAX_BODY = 1 << 20

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class Perimeter:
    def __init__(self, app: ASGIApp, gateway: Gateway) -> None:
        self._app = app
        self._gateway = gateway

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await send({"type": "websocket.close"})
            return
        # The console's files are checked against their ETags; nothing else may be kept.
        caching = "no-cache" if scope["path"].startswith("/console/") else "no-store"

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update({**_HEADERS, "cache-control": caching})
            await send(message)

        headers = MutableHeaders(scope=scope)
        # Every body here is JSON, whatever `curl -d` calls it.
        headers["content-type"] = "application/json"
        refusal = _objection(self._gateway.current.config.admin, scope["method"], headers)
        await (refused(refusal) if refusal else self._app)(scope, receive, send_with_headers)


def _objection(admin: Admin, method: str, headers: Headers) -> Refusal | None:
    host = _hostname(f"//{headers.get('host', '')}")
    if not _is_ours(admin, host):
        message = f"The admin port does not answer to the name {host!r}. Add it to admin.hosts."
        return Malformed(message, code="unknown_host")
    if method not in READING and _from_another_site(admin, headers):
        return Refusal("Commands from another site's pages are refused.", code="csrf")
    if int(headers.get("content-length", 0)) > MAX_BODY:
        return TooLarge(f"The body is larger than {MAX_BODY} bytes.")
    return None


def _is_ours(admin: Admin, host: str) -> bool:
    """DNS rebinding needs a name, so an address is always safe."""
    try:
        ipaddress.ip_address(host)
    except ValueError:
        names = ("localhost", admin.listen.host, _hostname(admin.public_url), *admin.hosts)
        return matches(host, [name.lower() for name in names])
    return True


def _from_another_site(admin: Admin, headers: Headers) -> bool:
    if site := headers.get("sec-fetch-site"):
        return site != "same-origin"
    # Browsers leave that header out over plain HTTP, and programs send neither.
    origin = headers.get("origin")
    if origin is None or f"{admin.public_url}/".startswith(f"{origin}/"):
        return False
    return origin.partition("://")[2] != headers.get("host")


def _hostname(url: str) -> str:
    try:
        return (urlsplit(url).hostname or "").rstrip(".")
    except ValueError:
        return ""
