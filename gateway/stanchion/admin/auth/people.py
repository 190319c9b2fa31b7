"""A person's rights, worked out from the live configuration on every request."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args

from msgspec import Struct

from stanchion.config.admin import Access, Role
from stanchion.config.lookup import key_hash, key_hashes
from stanchion.config.root import Config
from stanchion.core.errors import Refusal


class TokenHolder(Struct, frozen=True, tag="token"):
    sha256: str


class OidcUser(Struct, frozen=True, tag="oidc"):
    issuer: str
    name: str
    groups: tuple[str, ...]


Credential = TokenHolder | OidcUser


@dataclass(frozen=True)
class Person:
    name: str
    grants: tuple[Access, ...]

    @property
    def role(self) -> Role:
        return max((grant.role for grant in self.grants), key=get_args(Role).index)

    @property
    def sees_every_agent(self) -> bool:
        return any("*" in grant.agents for grant in self.grants)

    def may_see(self, agent: str, tool: str | None = None) -> bool:
        return any(grant.covers(agent, tool) for grant in self.grants)

    def may_decide(self, agent: str, tool: str | None = None) -> bool:
        """Whoever may decide on something also sees its real values."""
        return any(grant.may_decide(agent, tool) for grant in self.grants)

    def may_administer(self, agent: str) -> bool:
        return any(grant.role == "admin" and grant.covers(agent) for grant in self.grants)

    def visible(self, agents: Iterable[str]) -> list[str]:
        return [agent for agent in agents if self.may_see(agent)]

    def require(self, allowed: bool, deed: str) -> None:
        if not allowed:
            raise Refusal(f"{self.name} ({self.role}) may not {deed}.", code="forbidden")


def identify(config: Config, credential: Credential) -> Person | None:
    if isinstance(credential, TokenHolder):
        return _token_holder(config, credential.sha256)
    return _oidc_user(config, credential)


def _token_holder(config: Config, sha256: str) -> Person | None:
    # An agent must never approve its own calls, even if someone gave it an approver's token.
    if any(sha256 in key_hashes(agent) for agent in config.agents.values()):
        return None
    for name, approver in config.approvers.items():
        given = approver.token and key_hash(approver.token.get_secret_value())
        if sha256 in (given, approver.token_sha256 and approver.token_sha256.lower()):
            return Person(name, (approver,))
    return None


def _oidc_user(config: Config, user: OidcUser) -> Person | None:
    oidc = config.admin.oidc
    if oidc is None or oidc.issuer != user.issuer:
        return None
    grants = [access for group, access in oidc.groups.items() if group in user.groups]
    # One person under two spellings would count as two approvers.
    for name, approver in config.approvers.items():
        if name.lower() == user.name.lower():
            return Person(name, (approver, *grants))
    return Person(user.name, tuple(grants)) if grants else None
