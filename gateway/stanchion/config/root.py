"""The whole of stanchion.yaml."""

from pathlib import Path

from pydantic import SecretStr

from stanchion.config.admin import Admin, Approver, Notify
from stanchion.config.agents import Agent
from stanchion.config.listening import Limits, Tls
from stanchion.config.models import Model
from stanchion.config.policy import PolicySource
from stanchion.config.servers import HttpTool, McpServer
from stanchion.config.storage import Redis, Retention
from stanchion.config.tools import ToolRule
from stanchion.config.values import Address, Bytes, Listen, Seconds, Settings
from stanchion.detect.injection.settings import InjectionSettings
from stanchion.detect.pii.settings import PiiSettings


class Holds(Settings):
    wait: Seconds = 45
    """How long a model's reply waits for a decision."""
    tool_wait: Seconds = 3
    """How long a call at the tool door waits for a decision."""
    expire: Seconds = 3600


class Detectors(Settings):
    pii: PiiSettings = PiiSettings()
    injection: InjectionSettings = InjectionSettings()
    cache: Bytes = 24 << 20
    """Memory on each worker for what was found in texts that agents will send again."""
    histories: Bytes = 32 << 20
    """Memory on each worker for resent histories, which are then not even parsed again."""


class Config(Settings):
    listen: Listen = Address("127.0.0.1", 8080)
    tls: Tls | None = None
    admin: Admin = Admin()
    state: Path = Path("state")
    redis: SecretStr | Redis | None = None
    retention: Retention = Retention()
    limits: Limits = Limits()
    policy: PolicySource = PolicySource()
    detectors: Detectors = Detectors()
    models: dict[str, Model] = {}
    mcp_servers: dict[str, McpServer] = {}
    http_tools: dict[str, HttpTool] = {}
    tools: dict[str, ToolRule] = {}
    agents: dict[str, Agent]
    approvers: dict[str, Approver] = {}
    holds: Holds = Holds()
    notify: Notify = Notify()
