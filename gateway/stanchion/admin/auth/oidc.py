"""OpenID Connect's code flow with PKCE, through Authlib.

What the flow must remember travels in a sealed cookie, so that any replica can finish it and
someone who has not signed in can store nothing.
"""

import base64
import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec
from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from stanchion.admin.auth.cookies import is_secure
from stanchion.admin.auth.people import OidcUser
from stanchion.config.admin import Oidc
from stanchion.core.errors import NotFound
from stanchion.pipeline.gateway import Gateway

log = logging.getLogger(__name__)

COOKIE = "stanchion_oidc"
_PATIENCE = 600
_LONGEST_PAGE = 1000


class SignInError(Exception):
    """The cause has been logged."""


class _Attempt(msgspec.Struct):
    state: str
    nonce: str
    code_verifier: str
    page: str
    expires: float


async def begin(gateway: Gateway, request: Request, page: str) -> Response:
    """Send the browser to the provider. It comes back to `page`, a fragment of the console."""
    settings, callback = _settings(gateway)
    if not page.startswith("#/") or len(page) > _LONGEST_PAGE:
        page = "#/"
    with _failing_closed():
        start = await _client(settings).create_authorization_url(callback)
    attempt = _Attempt(
        start["state"], start["nonce"], start["code_verifier"], page, time.time() + _PATIENCE
    )
    response = RedirectResponse(start["url"], 303)
    response.set_cookie(
        COOKIE,
        base64.urlsafe_b64encode(gateway.keys.seal(msgspec.json.encode(attempt), COOKIE)).decode(),
        max_age=_PATIENCE,
        httponly=True,
        samesite="lax",  # It must come back with the provider's redirect.
        secure=is_secure(gateway, request),
    )
    return response


async def finish(gateway: Gateway, request: Request) -> tuple[OidcUser, str]:
    settings, callback = _settings(gateway)
    answer = request.query_params
    with _failing_closed():
        if COOKIE not in request.cookies:
            raise ValueError(f"it did not begin at {callback}; check admin.url")
        sealed = base64.urlsafe_b64decode(request.cookies[COOKIE])
        attempt = msgspec.json.decode(gateway.keys.unseal(sealed, COOKIE), type=_Attempt)
        if answer.get("state") != attempt.state or time.time() > attempt.expires:
            raise ValueError("the answer is not for this browser's latest attempt")
        if "code" not in answer:
            raise ValueError(f"the provider answered {answer.get('error', 'nothing')[:80]}")
        client = _client(settings)
        token = await client.fetch_access_token(
            callback, code=answer["code"], code_verifier=attempt.code_verifier
        )
        claims = token["userinfo"] = await client.parse_id_token(token, attempt.nonce)
        if claims is None:
            raise ValueError("the provider sent no ID token")
        # In the code flow a provider may keep such claims for its UserInfo endpoint.
        wanted = {settings.name_claim, *([settings.groups_claim] if settings.groups else [])}
        if wanted - claims.keys() and "userinfo_endpoint" in client.server_metadata:
            claims = {**await client.userinfo(token=token), **claims}
        return _user(settings, claims), attempt.page


def _user(settings: Oidc, claims: Mapping[str, Any]) -> OidcUser:
    name = claims.get(settings.name_claim)
    if not name or not isinstance(name, str):
        raise ValueError(f"there is no {settings.name_claim} claim; check admin.oidc.name_claim")
    if settings.name_claim == "email":
        if claims.get("email_verified") in (False, "false"):
            raise ValueError("the provider has not verified this e-mail address")
        name = name.lower()
    groups = claims.get(settings.groups_claim) or ()
    return OidcUser(
        settings.issuer, name, (groups,) if isinstance(groups, str) else tuple(map(str, groups))
    )


def _settings(gateway: Gateway) -> tuple[Oidc, str]:
    admin = gateway.current.config.admin
    if admin.oidc is None:
        raise NotFound("Single sign-on is not set up: see admin.oidc.")
    return admin.oidc, f"{admin.public_url}/auth/callback"


def _client(settings: Oidc) -> Any:
    from authlib.integrations.starlette_client import OAuth

    return OAuth().register(
        "provider",
        client_id=settings.client_id,
        client_secret=settings.client_secret and settings.client_secret.get_secret_value(),
        server_metadata_url=f"{settings.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": " ".join(dict.fromkeys(("openid", *settings.scopes))),
            "code_challenge_method": "S256",
            "timeout": 10,
        },
    )


@contextmanager
def _failing_closed() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log.warning("A sign-in by OIDC failed: %r", error)
        raise SignInError from error
