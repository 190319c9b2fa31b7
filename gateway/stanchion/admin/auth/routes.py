"""Signing in to the console, and out."""

import time

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from stanchion.admin.auth import cookies, oidc
from stanchion.admin.auth.people import TokenHolder, identify
from stanchion.admin.web import Body, Caller, Name, Reply, TheGateway, admitted, audit
from stanchion.config.lookup import key_hash

router = APIRouter(tags=["sign-in"])


class Token(Body):
    token: Name


@router.get("/api/me")
async def me(request: Request, gateway: TheGateway, person: Caller) -> Reply:
    """The caller's name and role, and the agents that they may see."""
    cookie = request.cookies.get(cookies.COOKIE)
    return Reply(
        {
            "name": person.name,
            "role": person.role,
            "agents": person.visible(gateway.current.config.agents),
            "csrf": cookie and cookies.csrf_token(gateway, cookie),
            "now": time.time(),
        }
    )


@router.get("/auth/methods")
async def methods(gateway: TheGateway) -> Reply:
    return Reply({"oidc": gateway.current.config.admin.oidc is not None})


@router.post("/auth/token")
async def sign_in(request: Request, gateway: TheGateway, body: Token) -> Reply:
    """Trade an approver's token for a cookie."""
    credential = TokenHolder(key_hash(body.token))
    person = admitted(gateway, credential)
    await audit(gateway, person, "sign_in", note="token")
    reply = Reply({"name": person.name})
    await cookies.remember(gateway, request, reply, credential)
    return reply


@router.post("/auth/signout")
async def sign_out(request: Request, gateway: TheGateway, person: Caller) -> Reply:
    reply = Reply({"name": person.name})
    await cookies.forget(gateway, request, reply)
    return reply


@router.get("/auth/oidc", include_in_schema=False)
async def begin_oidc(request: Request, gateway: TheGateway, next: str = "") -> Response:
    try:
        return await oidc.begin(gateway, request, next)
    except oidc.SignInError:
        return _console("#/?problem=failed")


@router.get("/auth/callback", include_in_schema=False)
async def finish_oidc(request: Request, gateway: TheGateway) -> Response:
    try:
        user, page = await oidc.finish(gateway, request)
    except oidc.SignInError:
        return _console("#/?problem=failed")
    person = identify(gateway.current.config, user)
    if person is None:
        return _console("#/?problem=no_access")
    await audit(gateway, person, "sign_in", note="oidc")
    response = _console(page)
    await cookies.remember(gateway, request, response, user)
    return response


def _console(page: str) -> Response:
    response = RedirectResponse(f"../{page}", 303)
    response.delete_cookie(oidc.COOKIE)
    return response
