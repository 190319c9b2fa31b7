"""What Rego may read of the configuration, as `data.stanchion.config`. It holds no secret."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from stanchion.config.agents import Budget, InHouse, Loops, Redaction
from stanchion.config.review import OutputReview
from stanchion.config.root import Config
from stanchion.config.tools import InjectionRule, ToolRule
from stanchion.core.jsonio import JsonObject

DATA_VERSION = 1


class _View(BaseModel):
    """Takes the fields that it names from the settings, and so none that is added later."""

    model_config = ConfigDict(from_attributes=True, extra="forbid")


class AgentData(_View):
    mode: Literal["enforce", "observe"]
    models: tuple[str, ...]
    tools: tuple[str, ...]
    tool_rules: dict[str, ToolRule]
    allowed_hosts: tuple[str, ...]
    budget: Budget
    loops: Loops
    pii: Redaction
    injection: InjectionRule
    in_house: InHouse | None
    output: OutputReview


class PolicyData(_View):
    version: int = DATA_VERSION
    agents: dict[str, AgentData]
    tools: dict[str, ToolRule]


def policy_data(config: Config) -> JsonObject:
    return PolicyData.model_validate(config).model_dump(mode="json", by_alias=True)
