"""The `admin`, `approvers` and `notify` sections."""

import base64
from fnmatch import fnmatchcase
from typing import Literal, Self

from pydantic import Field, SecretStr, model_validator

from stanchion.config.listening import Tls
from stanchion.config.values import Address, Listen, Seconds, Settings, Sha256

Role = Literal["viewer", "approver", "admin"]

_HTTP = ("http://", "https://")
_ENCODED_SECRET = "whsec_"


class Scope(Settings):
    agents: tuple[str, ...] = ("*",)
    """Names or globs."""
    tools: tuple[str, ...] = ("*",)
    """Names or globs."""

    def covers(self, agent: str, tool: str | None = None) -> bool:
        return any(fnmatchcase(agent, glob) for glob in self.agents) and (
            tool is None or any(fnmatchcase(tool, glob) for glob in self.tools)
        )


class Access(Scope):
    role: Role = "approver"
    """A viewer reads and sees no real values. An approver also decides, resolves and pauses.
    An admin also resets sessions and grants budget."""

    def may_decide(self, agent: str, tool: str | None = None) -> bool:
        return self.role != "viewer" and self.covers(agent, tool)


class Approver(Access):
    token: SecretStr | None = None
    """With no token, the entry is for the person of this name who signs in by OIDC."""
    token_sha256: Sha256 | None = None


class Oidc(Settings):
    issuer: str = Field(pattern=r"^https?://[^/\s]+")
    client_id: str
    client_secret: SecretStr | None = None
    scopes: tuple[str, ...] = ("openid", "email", "profile")
    name_claim: str = "email"
    """Names the person in the audit log, and in `approvers`."""
    groups_claim: str = "groups"
    groups: dict[str, Access] = {}
    """What the members of each of the provider's groups may do."""


class Admin(Settings):
    listen: Listen = Address("127.0.0.1", 8081)
    tls: Tls | None = None
    url: str | None = Field(default=None, pattern=r"^https?://[^/\s]+(/[^\s?#]*)?$")
    """Where people open the console, for links in notifications and for OIDC."""
    hosts: tuple[str, ...] = ()
    """Host names, or globs, to answer to besides IP addresses, localhost and that of `url`."""
    signed_in_for: Seconds = Field(default=12 * 3600, gt=0)
    oidc: Oidc | None = None

    @property
    def local_url(self) -> str:
        """The admin port, as a program on the gateway's own machine reaches it."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.listen.host, self.listen.host)
        return f"{'https' if self.tls else 'http'}://{Address(host, self.listen.port)}"

    @property
    def public_url(self) -> str:
        return (self.url or self.local_url).rstrip("/")


class Target(Scope):
    webhook: SecretStr | None = None
    """A URL that takes signed JSON events."""
    secret: SecretStr | None = None
    """Signs the webhook: `whsec_` and base64, or any other text."""
    slack: SecretStr | None = None
    """The URL of a Slack-compatible incoming webhook."""

    @property
    def url(self) -> str:
        url = self.webhook or self.slack
        return url.get_secret_value() if url else ""

    @property
    def signing_key(self) -> bytes:
        secret = self.secret.get_secret_value() if self.secret else ""
        if secret.startswith(_ENCODED_SECRET):
            encoded = secret.removeprefix(_ENCODED_SECRET)
            return base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
        return secret.encode()

    @model_validator(mode="after")
    def _can_be_reached(self) -> Self:
        if (self.webhook is None) == (self.slack is None):
            raise ValueError("set either webhook or slack")
        if self.url and not self.url.startswith(_HTTP):
            raise ValueError("write the URL in full, beginning with https://")
        if self.webhook and not self.signing_key:
            raise ValueError("a webhook needs a secret to sign with")
        return self


class Escalation(Settings):
    after: Seconds = 15 * 60
    """A hold that expires unanswered before this is escalated then."""
    to: dict[str, Target] = {}


class Notify(Settings):
    to: dict[str, Target] = {}
    """Who hears of every hold and decision."""
    escalate: Escalation = Escalation()
    """Who hears when nobody answers."""
