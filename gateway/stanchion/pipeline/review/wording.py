"""What the gateway itself says to an agent's users, in their language or the agent's words."""

import re
from typing import Literal

from stanchion.config.agents import Wording
from stanchion.config.review import WriteStatus

Notice = Literal["refused", "held", "status", "escalated"]

_ENGLISH = {
    "refused": "The call to {tool} was refused and did not run. {reasons}",
    "held": "The call to {tool} is waiting for approval as {hold} and has not run. {reasons}",
    "status": "Status of {tool}: {status}. {reasons}",
    "escalated": "This has been passed to a person, as {hold}.",
}
_CHINESE = {
    "refused": "对 {tool} 的调用已被拒绝（refused），没有执行。{reasons}",
    "held": "对 {tool} 的调用正在等待审批（{hold}），尚未执行。{reasons}",
    "status": "{tool} 的实际状态：{status}。{reasons}",
    "escalated": "已转交人工处理，编号 {hold}。",
}
_STATUSES: dict[WriteStatus, tuple[str, str]] = {
    "refused": ("refused, so it did not run", "已被拒绝（refused），没有执行"),
    "failed": ("failed", "执行失败（failed）"),
    "pending": ("pending, so it has not been done", "等待处理（pending），尚未完成"),
    "unknown": (
        "unknown, so do not assume that it took effect",
        "结果未知（unknown），请勿认为已经成功",
    ),
}
_ANOTHER = ("Another call to {} succeeded.", "对 {} 的另一次调用已成功。")
_HAN = re.compile(r"[\u4e00-\u9fff]")
_KANA = re.compile(r"[\u3040-\u30ff]")


class Voice:
    def __init__(self, own: Wording, user_text: str) -> None:
        self._own = own
        sample = user_text[-500:]
        self._chinese = len(_HAN.findall(sample)) * 8 > len(sample) and not _KANA.search(sample)

    def say(self, notice: Notice, **fields: str) -> str:
        own = getattr(self._own, notice)
        if isinstance(own, dict):
            own = own.get("zh" if self._chinese else "en") or next(iter(own.values()), None)
        template = own or (_CHINESE if self._chinese else _ENGLISH)[notice]
        filled = re.sub(r"\{(tool|reasons|hold|status)\}", lambda m: fields.get(m[1], ""), template)
        return filled.strip()

    def status(self, tool: str, status: WriteStatus, why: str, *, another_succeeded: bool) -> str:
        if another_succeeded:
            why = _ANOTHER[self._chinese].format(tool)
        elif self._own.refused and not self._own.status:
            why = ""  # Who words refusals for customers does not want ours shown.
        return self.say("status", tool=tool, status=_STATUSES[status][self._chinese], reasons=why)
