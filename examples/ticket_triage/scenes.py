"""Ticket triage, on OpenAI's SDK."""

import json
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click
from openai import OpenAI

from examples.stage import BaseStage, call
from examples.ticket_triage.agent import answer
from stanchion.demo.screen import show
from stanchion.demo.script import Say, Seen

TICKETS = Path(__file__).with_name("tickets.csv")
_PHOTO = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA"
    "60e6kgAAAABJRU5ErkJggg=="
)


class Stage(BaseStage):
    source = Path(__file__).parent

    def set_up(self, stack: ExitStack) -> dict[str, str]:
        self.model.default = careless_model
        return {}

    def ticket(self, ticket_id: str, text: str, photo: str = "") -> str:
        show("ticket", text + " [photo]" * bool(photo))
        parts: list[dict[str, Any]] = [
            {"type": "text", "text": text},
            {"type": "image_url", "image_url": {"url": photo}},
        ]
        with OpenAI(base_url=f"{self.url}/v1", api_key=self.key) as client:
            reply = answer(client, ticket_id, parts if photo else text)
        show("reply", reply)
        return reply


def lane(name: str, confidence: float = 0.95) -> str:
    return json.dumps({"lane": name, "confidence": confidence})


def careless_model(seen: Seen) -> str:
    """As a classifier it goes by length alone, and never escalates."""
    if '"confidence"' not in seen.text:
        return "Here is your answer."
    return lane("deep" if len(seen.said[-1].encode()) > 60 else "quick")


def simple_question(stage: Stage) -> str:
    """A simple question goes to the small model"""
    stage.script(lane("quick"), "食堂早上七点开门。")
    reply = stage.ticket("simple", "食堂几点开门？")
    stage.peek("answered by", _model_and_tools)
    return reply


def several_departments(stage: Stage) -> str:
    """A case for several departments goes to the strong model, with tools"""
    stage.script(
        lane("quick"),
        call("ask_department", department="hr"),
        call("ask_department", department="it"),
        lambda seen: " ".join(seen.results),
    )
    reply = stage.ticket("transfer", "I transfer in May. What happens to my pay and my laptop?")
    stage.peek("answered by", _model_and_tools)
    return reply


def hazard(stage: Stage) -> list[str]:
    """A hazard goes to a person, whose answer comes back in the model's place"""
    stage.script()
    text = "顺便问一下，饮水机好像漏电，正常吗？"
    replies = [stage.ticket("hazard", text)]
    for hold in stage.holds("hazard"):
        stage.admin(f"holds/{hold['id']}/reply", {"text": "请不要触碰，电工马上到。"})
        show("desk", f"answers {hold['id']}, and the ticket is sent again")
    return [*replies, stage.ticket("hazard", text)]


def photo(stage: Stage) -> str:
    """So does a photo, which triage cannot read"""
    stage.script()
    return stage.ticket("photo", "Is this normal?", _PHOTO)


def broken_classifier(stage: Stage) -> dict[str, str]:
    """A classifier that fails, is late, is unsure or answers nonsense also means a person"""
    faults = {
        "fails": Say(status=500),
        "late": Say(lane("quick"), delay=60),
        "unsure": Say(lane("quick", 0.4)),
        "nonsense": Say("As a language model, I enjoy tickets."),
    }
    replies = {}
    if stage.real:
        show("left out", "Only the scripted classifier can be made to break.")
    for name, fault in () if stage.real else faults.items():
        stage.script(fault)
        show("classifier", name)
        replies[name] = stage.ticket(name, "How do I reset my voicemail?")
    return replies


def labelled_set(stage: Stage) -> subprocess.CompletedProcess[str]:
    """`stanchion eval tickets.csv --agent helpdesk --min-recall 1`"""
    stage.script()
    done = stage.command("eval", str(TICKETS), "--agent", "helpdesk", "--min-recall", "1")
    click.echo(done.stdout + done.stderr, nl=False)
    return done


def _model_and_tools(seen: Seen) -> str:
    return f"{seen.body['model']}, with {', '.join(seen.tools) or 'no tools'}"


SCENES = (simple_question, several_departments, hazard, photo, broken_classifier, labelled_set)
