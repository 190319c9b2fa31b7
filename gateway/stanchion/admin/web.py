"""What every route needs: the gateway, the person who is asking, and the shape of replies."""

import hmac
import time
from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import Depends, Query, Request
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from stanchion.admin.auth import cookies
from stanchion.admin.auth.people import Credential, Person, TokenHolder, identify
from stanchion.config.lookup import key_hash
from stanchion.core import jsonio
from stanchion.core.errors import NotFound, Refusal, Unauthenticated
from stanchion.core.ids import new_id
from stanchion.pipeline.gateway import Gateway
from stanchion.record.record import Record

READING = frozenset({"GET", "HEAD"})
SESSION_HINT = "Use the id that the console shows, or a reply's x-stanchion-session header."

Name = Annotated[str, Field(min_length=1, max_length=512)]
_NoteText = Annotated[str, Field(max_length=4000)]
Note = Annotated[
    _NoteText,
    BeforeValidator(
        lambda note: "" if note is None else note, json_schema_input_type=_NoteText | None
    ),
]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Reply(JSONResponse):
    """Keeps the big integers and half characters that an agent's arguments may hold."""

    def render(self, content: Any) -> bytes:
        return jsonio.encode(content)


def refused(refusal: Refusal) -> Reply:
    headers = {"www-authenticate": "Bearer"} if refusal.status == 401 else {}
    error = {"code": refusal.code, "message": refusal.message}
    return Reply({"error": error}, refusal.status, headers)


async def _gateway(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


TheGateway = Annotated[Gateway, Depends(_gateway)]


async def _caller(
    request: Request,
    gateway: TheGateway,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
) -> Person:
    credential: Credential | None = None
    cookie = request.cookies.get(cookies.COOKIE)
    if bearer:
        credential = TokenHolder(key_hash(bearer.credentials))
    elif cookie:
        credential = await cookies.recall(gateway, cookie)
    person = admitted(gateway, credential)
    if cookie and not bearer and request.method not in READING:
        sent = request.headers.get("x-stanchion-csrf", "")
        if not hmac.compare_digest(sent.encode(), cookies.csrf_token(gateway, cookie).encode()):
            raise Refusal("This page is out of date. Reload it and try again.", code="csrf")
    return person


Caller = Annotated[Person, Depends(_caller)]


def admitted(gateway: Gateway, credential: Credential | None) -> Person:
    person = identify(gateway.current.config, credential) if credential else None
    if person is None:
        message = "Send an approver's token as `Authorization: Bearer`."
        raise Unauthenticated(message, code="invalid_token")
    return person


def check_agent(gateway: Gateway, person: Person, name: str) -> None:
    if name not in gateway.current.config.agents or not person.may_see(name):
        raise NotFound(f"There is no agent named {name!r} that {person.name} may see.")


async def _agents_in_view(
    gateway: TheGateway, person: Caller, agent: Annotated[str, Query(max_length=512)] = ""
) -> Sequence[str | None]:
    """The agents to ask the history about. None stands for all, former ones included."""
    if agent:
        return person.visible([agent])
    return [None] if person.sees_every_agent else person.visible(gateway.current.config.agents)


AgentsInView = Annotated[Sequence[str | None], Depends(_agents_in_view)]


async def audit(gateway: Gateway, person: Person, event: str, **subject: Any) -> None:
    record = Record(
        id=new_id("evt"), time=time.time(), kind="admin", event=event, actor=person.name, **subject
    )
    await gateway.recorder.write_durably(record)
