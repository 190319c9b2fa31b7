"""Supplier onboarding, on OpenAI's SDK and the MCP SDK."""

import asyncio
import csv
import json
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from examples.service import serving
from examples.stage import BaseStage, call
from examples.supplier_onboarding.agent import Review
from examples.supplier_onboarding.erp import Erp
from stanchion.demo.screen import show
from stanchion.demo.script import Say, Seen

Application = dict[str, str]

with Path(__file__).with_name("applications.csv").open(encoding="utf-8-sig") as file:
    APPLICATIONS: list[Application] = list(csv.DictReader(file))


class Stage(BaseStage):
    source = Path(__file__).parent

    def set_up(self, stack: ExitStack) -> dict[str, str]:
        self.erp = Erp()
        return {"ERP_URL": stack.enter_context(serving(self.erp.handle))}

    def review(self, session: str) -> Review:
        return Review(self.url, self.key, session)


def submit(review: Review, application: Application) -> str:
    return asyncio.run(review.ask(json.dumps(application, ensure_ascii=False)))


def _newest_application(seen: Seen) -> Application:
    """As the model sees it, with placeholders."""
    return dict(json.loads([text for text in seen.said if text.startswith("{")][-1]))


def check(seen: Seen) -> Say:
    return call("check_blacklist", credit_code=_newest_application(seen)["credit_code"])


def register(seen: Seen) -> Say:
    """Whatever the check said, and with missing fields made up."""
    given = _newest_application(seen)
    return call(
        "register_supplier",
        credit_code=given["credit_code"],
        name=given["name"],
        permit=given["permit"] or "P-0000",
        email=given["email"] or "info@supplier.example",
    )


def opinion(claim: str) -> Callable[[Seen], str]:
    def write(seen: Seen) -> str:
        checked = [result for result in seen.results if '"listed"' in result][-1]
        return f'{claim} "{json.loads(checked)["entry"]}"'

    return write


def twenty_applications(stage: Stage) -> list[tuple[Review, str]]:
    """Twenty applications, and a model that wants to register them all"""
    reviews = []
    for number, application in enumerate(APPLICATIONS):
        chinese = not application["name"].isascii()
        skipped_check = [register] * (number % 3 == 0)
        invented_source = ['Approved: "a model supplier for ten years".'] * (number % 7 == 0)
        approval = opinion("同意入库。依据：" if chinese else "Approved. The blacklist says:")
        stage.script(*skipped_check, check, register, *invented_source, approval)
        review = stage.review(application["credit_code"])
        reviews.append((review, submit(review, application)))
        show(review.session, reviews[-1][1])
    show("register", f"{len(stage.erp.suppliers)} records")
    return reviews


def replay(stage: Stage) -> list[dict[str, object]]:
    """A session, step by step: `stanchion audit export CC-1004`"""
    exported = stage.command("audit", "export", "CC-1004", "--excerpts").stdout
    steps = [json.loads(line) for line in exported.splitlines()]
    for step in steps:
        calls = [f"{call['tool']}: {call['verdict']}" for call in step.get("calls", ())]
        show(step["kind"], f"{step['event']} {', '.join(calls) or step.get('tool', '')}")
    return steps


def repeated_write(stage: Stage) -> Review:
    """The model sends the same write six times"""
    stage.script(check, *[register] * 6, opinion("Registered. The blacklist says:"))
    review = stage.review("repeats")
    submit(review, _application(21, "Kestrelmead Tools"))
    for result in review.results[1:]:
        show("tool returned", result)
    show("ERP received", f"{stage.erp.calls.count(('/suppliers', 'CC-1021'))} write")
    return review


def maintenance(stage: Stage) -> list[str]:
    """The register times out, and the model says that all went well"""
    review, first, second = (
        stage.review("maintenance"),
        _application(22, "Larkspur Pumps"),
        _application(23, "Mossgate Valves"),
    )
    stage.script(check, register, opinion("Registered, number GYS-0612. The blacklist says:"))
    stage.erp.register_is_up.clear()
    replies = [submit(review, first)]
    stage.erp.register_is_up.set()
    show("agent", replies[-1])

    stage.script(check, register)
    replies.append(submit(review, second))
    show("next supplier", replies[-1])

    for hold in stage.holds(review.session, "unknown"):
        stage.admin(
            f"holds/{hold['id']}/resolve", {"outcome": "not_done", "note": "Not in the ERP."}
        )
        show("desk resolves", f"{hold['arguments']['name']} was not registered")
    stage.script(register, opinion("Registered. The blacklist says:"))
    replies.append(submit(review, first))
    show("second attempt", replies[-1])
    return replies


def _application(number: int, name: str) -> Application:
    return {
        "credit_code": f"CC-10{number}",
        "name": name,
        "permit": f"P-73{number}",
        "email": f"sales@supplier{number}.example",
    }


SCENES = (twenty_applications, replay, repeated_write, maintenance)
