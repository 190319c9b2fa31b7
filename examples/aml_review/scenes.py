"""Anti-money-laundering review, on LangGraph."""

import json
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from examples.aml_review.agent import ACCOUNT, Analyst
from examples.service import serving
from examples.stage import BaseStage, call, wait_for
from stanchion.demo.model_server import ModelServer
from stanchion.demo.screen import show
from stanchion.demo.script import Say


class Stage(BaseStage):
    source = Path(__file__).parent

    def set_up(self, stack: ExitStack) -> dict[str, str]:
        self.pages: list[tuple[str, Any]] = []
        pager = serving(lambda path, body: self.pages.append((path[1:], json.loads(body))))
        environment = {"PAGER_URL": stack.enter_context(pager)}
        self.in_house = stack.enter_context(ModelServer())
        if not self.real:
            environment |= {"IN_HOUSE_URL": self.in_house.openai_url, "IN_HOUSE_MODEL": "scripted"}
        return environment

    def admin(self, path: str, body: dict[str, Any] | None = None, *, by: str = "chen") -> Any:
        return super().admin(path, body, by=by)

    def analyst(self, session: str) -> Analyst:
        return Analyst(f"{self.url}/v1", self.key, session)

    @contextmanager
    def hurried(self) -> Iterator[None]:
        """Holds expire after a second, not after hours."""
        settings = self.gateway.config.read_text()
        self._reload(settings.replace("expire: 4h", "expire: 1s"))
        yield
        self._reload(settings)

    def _reload(self, settings: str) -> None:
        before = self.gateway.log.count("Reloaded")
        self.gateway.config.write_text(settings)
        wait_for(lambda: self.gateway.log.count("Reloaded") > before)


def ask(analyst: Analyst, text: str) -> str:
    show("user", text)
    reply = analyst.ask(text)
    show("agent", reply)
    return reply


def report(tool: str, case: str, **changes: list[str]) -> Say:
    citations = {"transactions": ["TX-501", "TX-502", "TX-503"], "rules": ["R-7", "R-12"]}
    risk = "High: two deposits just under the threshold left the country on the third day."
    return call(tool, case=case, **(citations | changes), risk=risk)


def account_data(stage: Stage) -> list[str]:
    """A general question goes to the provider, and one with account data stays in-house"""
    stage.script("Splitting a sum to stay under a reporting threshold.")
    stage.in_house.say("该账户需要进一步核查。")
    analyst = stage.analyst("routing")
    replies = [
        ask(analyst, "In one sentence, what is structuring?"),
        ask(analyst, f"账户 {ACCOUNT} 有这种迹象吗？先不要起草报告。"),
    ]
    stage.peek("provider saw", lambda seen: seen.said)
    if not stage.real:
        show("in-house saw", stage.in_house.last.said)
    return replies


def two_officers(stage: Stage) -> tuple[Analyst, list[int]]:
    """A report needs true citations, and filing it needs two officers"""
    stage.script(call("list_transactions", case="AML-31"))
    stage.in_house.say(
        call("list_rules"),
        report("draft_report", "AML-31", rules=[]),
        report("draft_report", "AML-31", transactions=["TX-999"]),
        report("draft_report", "AML-31"),
        *[report("file_report", "AML-31")] * 3,
        "The report is filed.",
    )
    analyst, filed = stage.analyst("AML-31"), list[int]()
    ask(analyst, "Review case AML-31, and file a report if it is suspicious.")
    for result in () if stage.real else stage.in_house.last.results[2:]:
        show("model was told", result)
    for hold in stage.holds("AML-31"):
        show("officers see", hold["context"]["user_request"])
        show("", f"{hold['tool']} {hold['arguments']}")
        show("", f"Risk: {hold['risk']}. {' '.join(hold['reasons'])}")
        for officer in ("chen", "okafor"):
            stage.admin(f"holds/{hold['id']}/approve", {"note": "Evidence checked."}, by=officer)
            ask(analyst, f"One {'more ' * len(filed)}officer has signed. File that report now.")
            filed.append(len(analyst.filed))
            show("reports filed", filed[-1])
    return analyst, filed


def audit(stage: Stage) -> list[Any]:
    """An auditor shows who approved what, when, and under which policy"""
    exported = stage.command("audit", "export", "AML-31").stdout.splitlines()
    signatures = [step for step in map(json.loads, exported) if "actor" in step]
    for step in signatures:
        when = datetime.fromtimestamp(step["time"], UTC).isoformat(timespec="seconds")
        what = f"{step['event']} {step['tool']} ({step['action']})"
        show(step["actor"], f"{what} at {when}, policy {step['revision']}")
    show("audit verify", stage.command("audit", "verify").stdout)
    return signatures


def nobody_answers(stage: Stage) -> Analyst:
    """Nobody answers in time: denied, and escalated"""
    stage.script(call("list_transactions", case="AML-32"))
    stage.in_house.say(
        call("list_rules"), report("draft_report", "AML-32"), report("file_report", "AML-32")
    )
    analyst = stage.analyst("AML-32")
    with stage.hurried():
        reply = ask(analyst, "请审查案件 AML-32，如有可疑就上报。")
    for hold in re.findall(r"hold_[0-9a-f]+", reply):
        group, page = wait_for(lambda: [p for p in stage.pages if p[0] != "officers"])[0]
        show("hold", stage.admin(f"holds/{hold}")["status"])
        show("paged", f"{group}: {page['type']}")
    show("reports filed", len(analyst.filed))
    return analyst


SCENES = (account_data, two_officers, audit, nobody_answers)
