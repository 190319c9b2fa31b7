"""A browser's sign-in. It lives in the shared store, so every replica knows it."""

import secrets

import msgspec
from fastapi import Request, Response

from stanchion.admin.auth.people import Credential
from stanchion.core.jsonio import utf8
from stanchion.pipeline.gateway import Gateway

COOKIE = "stanchion"


async def remember(
    gateway: Gateway, request: Request, response: Response, credential: Credential
) -> None:
    cookie = secrets.token_urlsafe(32)
    key = _key(gateway, cookie)
    life = gateway.current.config.admin.signed_in_for
    await gateway.store.put({key: gateway.keys.seal(msgspec.json.encode(credential), key)}, life)
    response.set_cookie(
        COOKIE,
        cookie,
        max_age=int(life),
        httponly=True,
        samesite="strict",
        secure=is_secure(gateway, request),
    )


async def recall(gateway: Gateway, cookie: str) -> Credential | None:
    key = _key(gateway, cookie)
    [sealed] = await gateway.store.get([key])
    if not sealed:
        return None
    credential: Credential = msgspec.json.decode(gateway.keys.unseal(sealed, key), type=Credential)
    return credential


async def forget(gateway: Gateway, request: Request, response: Response) -> None:
    if cookie := request.cookies.get(COOKIE):
        await gateway.store.put({_key(gateway, cookie): b""}, ttl=1)
    response.delete_cookie(COOKIE)


def csrf_token(gateway: Gateway, cookie: str) -> str:
    return gateway.keys.digest(utf8(f"csrf:{cookie}")).hex()


def is_secure(gateway: Gateway, request: Request) -> bool:
    """Whether the browser uses HTTPS, to this port or to the proxy that `admin.url` names."""
    admin = gateway.current.config.admin
    behind_proxy = f"{admin.public_url}/".startswith(f"https://{request.headers.get('host')}/")
    return admin.tls is not None or behind_proxy


def _key(gateway: Gateway, cookie: str) -> str:
    return f"signin:1:{gateway.keys.digest(utf8(cookie)).hex()}"
