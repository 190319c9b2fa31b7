"""Marking a false alarm or a miss. Marks hold real text, so viewers have no part in them."""

import time
from typing import Self

from fastapi import APIRouter, Response
from pydantic import Field, model_validator

from stanchion.admin import marks
from stanchion.admin.marks import Detector, Fault, Mark
from stanchion.admin.web import Body, Caller, Name, Reply, TheGateway, audit, check_agent
from stanchion.core import jsonio
from stanchion.core.errors import NotFound
from stanchion.core.ids import new_id
from stanchion.detect.findings import Channel

router = APIRouter(tags=["marks"])

_LISTED = 200


class SensitiveValue(Body):
    value: str = Field(min_length=1, max_length=4000)
    type: str = Field(pattern=r"^[A-Z][A-Z0-9_]{0,63}$")


class NewMark(Body):
    agent: Name
    session: Name
    detector: Detector
    fault: Fault
    channel: Channel = "user"
    text: str = Field(min_length=1, max_length=20_000)
    values: list[SensitiveValue] = Field(default=[], max_length=200)

    @model_validator(mode="after")
    def _says_where(self) -> Self:
        if self.detector == "pii" and self.fault == "miss" and not self.values:
            raise ValueError("name the value that was missed")
        if any(sensitive.value not in self.text for sensitive in self.values):
            raise ValueError("the value must occur in the text")
        return self


class Place(Body):
    record: Name
    excerpt: int = Field(ge=0)


@router.post("/marks/original")
async def original(gateway: TheGateway, person: Caller, body: Place) -> Reply:
    """An excerpt before its redaction, without which nobody can tell a false alarm."""
    record = await gateway.recorder.history.record(body.record)
    excerpts = record.detail.excerpts if record and record.detail else []
    if record is None or body.excerpt >= len(excerpts) or not person.may_see(record.agent):
        raise NotFound(f"There is no such text that {person.name} may see.")
    excerpt = excerpts[body.excerpt]
    person.require(person.may_decide(record.agent, excerpt.tool or None), "read this text")
    await audit(gateway, person, "read_original", agent=record.agent, note=record.id)
    return Reply(await marks.original(gateway, record, excerpt.text))


@router.post("/marks")
async def add(gateway: TheGateway, person: Caller, body: NewMark) -> Reply:
    check_agent(gateway, person, body.agent)
    person.require(person.may_decide(body.agent), "mark findings")
    mark = Mark(id=new_id("mark"), time=time.time(), actor=person.name, **body.model_dump())
    note = f"{mark.id}: {mark.detector} {mark.fault}"
    await audit(gateway, person, "mark", agent=mark.agent, note=note)
    await marks.save(gateway, mark)
    return Reply(mark)


@router.get("/marks")
async def latest(gateway: TheGateway, person: Caller) -> Reply:
    found = []
    async for mark in marks.newest_first(gateway):
        if person.may_decide(mark.agent):
            found.append(mark)
        if len(found) == _LISTED:
            break
    return Reply({"marks": found})


@router.get("/marks/export/{detector}")
async def export(gateway: TheGateway, person: Caller, detector: Detector) -> Response:
    """All of one detector's marks, as JSON Lines for `stanchion eval`."""
    person.require(person.role != "viewer", "export marks")
    await audit(gateway, person, "export_marks", note=detector)
    rows = [
        jsonio.encode(mark.labelled_row()) + b"\n"
        async for mark in marks.newest_first(gateway)
        if mark.detector == detector and person.may_decide(mark.agent)
    ]
    headers = {"content-disposition": f'attachment; filename="marks-{detector}.jsonl"'}
    return Response(b"".join(rows), headers=headers, media_type="application/jsonl")


@router.delete("/marks/{id}")
async def remove(gateway: TheGateway, person: Caller, id: str) -> Reply:
    mark = await marks.load(gateway, id)
    if mark is None or not person.may_decide(mark.agent):
        raise NotFound(f"There is no mark {id} that {person.name} may see.")
    await audit(gateway, person, "unmark", agent=mark.agent, note=id)
    await marks.remove(gateway, id)
    return Reply({"id": id})
