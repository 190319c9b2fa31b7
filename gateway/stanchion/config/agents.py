"""The `agents` section: who may come in, and under which guards."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, SecretStr, model_validator

from stanchion.config.review import OutputReview, Pattern, Triage
from stanchion.config.tools import InjectionRule, ToolRule
from stanchion.config.values import Seconds, Settings, Sha256

PiiAction = Literal["placeholder", "mask", "refuse", "leave"]
Phrase = str | dict[Literal["en", "zh"], str] | None


class Downgrade(Settings):
    at: float = Field(gt=0, le=1)
    """The share of any budget from which the cheaper model answers."""
    to: str


class Budget(Settings):
    session_usd: float | None = Field(default=None, ge=0)
    session_tokens: int | None = Field(default=None, ge=0)
    session_steps: int | None = Field(default=None, ge=0)
    session_time: Seconds | None = None
    """Since the session began."""
    day_usd: float | None = Field(default=None, ge=0)
    day_tokens: int | None = Field(default=None, ge=0)
    day_steps: int | None = Field(default=None, ge=0)
    day_time: Seconds | None = None
    """Spent waiting for models and tools."""
    month_usd: float | None = Field(default=None, ge=0)
    month_tokens: int | None = Field(default=None, ge=0)
    month_steps: int | None = Field(default=None, ge=0)
    month_time: Seconds | None = None
    output_ceiling: int = Field(default=8192, gt=0)
    """The output limit of a capped request that sets none."""
    downgrade: Downgrade | None = None
    reply: str | None = None
    """Answer with this text, not with an error, when a budget is spent."""


class Rate(Settings):
    requests_per_minute: int | None = Field(default=None, gt=0)


class Loops(Settings):
    identical: int = Field(default=4, ge=2)
    """The call that is stopped when the same call keeps giving the same result."""
    polling: int = Field(default=20, ge=2)
    """The call that is stopped when the same call keeps giving new results."""
    cycles: int = Field(default=3, ge=2)
    """The rounds that a short cycle of calls may make."""


class Redaction(Settings):
    default: PiiAction = "placeholder"
    types: dict[str, PiiAction] = {}
    note: bool = True
    """Tell the model, at the end of the system prompt, to copy placeholders as they are."""


class Jwt(Settings):
    header: str = "x-stanchion-user-token"
    jwks_url: str | None = None
    public_key: Path | None = None
    secret: SecretStr | None = None
    issuer: str | None = None
    audience: str
    user_claim: str = "sub"
    roles_claim: str = "roles"

    @model_validator(mode="after")
    def _has_one_key(self) -> Self:
        if sum(key is not None for key in (self.jwks_url, self.public_key, self.secret)) != 1:
            raise ValueError("set exactly one of jwks_url, public_key and secret")
        return self


class EndUser(Settings):
    """How the gateway learns on whose behalf the agent acts."""

    header: str | None = None
    """A header in which this agent is trusted to name the user."""
    roles_header: str | None = None
    jwt: Jwt | None = None
    required: bool = True

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.header is None) == (self.jwt is None):
            raise ValueError("set either header or jwt")
        return self


class InHouse(Settings):
    """Data that may go only to models marked `in_house`."""

    types: tuple[str, ...]
    model: str | None = None
    """Send such requests to this model. Without it they are refused."""


class Wording(Settings):
    """What the agent's users read. `{tool}`, `{reasons}`, `{hold}` and `{status}` are filled in.

    Each is one text, or one for each language.
    """

    refused: Phrase = None
    held: Phrase = None
    status: Phrase = None
    escalated: Phrase = None


class Agent(Settings):
    key: SecretStr | tuple[SecretStr, ...] = ()
    """Several keys are valid at once while one is rotated."""
    key_sha256: Sha256 | tuple[Sha256, ...] = ()
    mode: Literal["enforce", "observe"] = "enforce"
    models: tuple[str, ...] = ("*",)
    tools: tuple[str, ...] = ()
    tool_rules: dict[str, ToolRule] = {}
    """Overrides of the `tools` section, for this agent alone."""
    tool_errors: tuple[Pattern, ...] = ()
    """More regular expressions that mark a tool result as a failure."""
    allowed_hosts: tuple[str, ...] = ()
    """Hosts, or globs of them, whose URLs may carry conversation data."""
    budget: Budget = Budget()
    rate: Rate = Rate()
    loops: Loops = Loops()
    pii: Redaction = Redaction()
    injection: InjectionRule = InjectionRule()
    user: EndUser | None = None
    in_house: InHouse | None = None
    triage: Triage | None = None
    output: OutputReview = OutputReview()
    retries: int = Field(default=2, ge=0, le=2)
    """How often a refused call goes back to the model before the user hears of it."""
    wording: Wording = Wording()

    @model_validator(mode="after")
    def _has_a_key(self) -> Self:
        if not self.key and not self.key_sha256:
            raise ValueError("needs a key or key_sha256; `stanchion keys new` makes both")
        return self
