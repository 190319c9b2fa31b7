"""Which agent is calling, and for whom."""

import asyncio
import functools
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from stanchion.config import lookup
from stanchion.config.agents import Agent, Jwt
from stanchion.config.root import Config
from stanchion.config.tools import InjectionRule, ToolRule
from stanchion.core.cache import Recent
from stanchion.core.errors import Unauthenticated, Unavailable
from stanchion.pipeline.accounts import caps_of
from stanchion.pipeline.outcomes import Failures
from stanchion.policy.facts import User
from stanchion.state.store import NO_CAPS

if TYPE_CHECKING:
    from jwt import PyJWKClient

_PUBLIC_KEY_ALGORITHMS = [
    *(f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)),
    "EdDSA",
]


class ToolProfile:
    """What the configuration says about one tool, for one agent."""

    def __init__(self, config: Config, agent: Agent, name: str) -> None:
        self.name = name
        self.rule: ToolRule = lookup.tool_rule(config, agent, name)
        self.injection: InjectionRule = lookup.injection_rule(agent, self.rule)
        self.trusted = self.rule.result == "trusted"
        self.writes = self.rule.risk != "read"
        sections = (config.tools, config.http_tools, agent.tool_rules, agent.tools)
        self.known = any(name in section for section in sections)

    @functools.cached_property
    def rule_facts(self) -> dict[str, Any]:
        return self.rule.model_dump(mode="json", by_alias=True)


class Profile:
    """An agent's settings, with what follows from them worked out once."""

    def __init__(self, config: Config, name: str, pii_types: Iterable[str]) -> None:
        self.name = name
        self.agent = agent = config.agents[name]
        self.failures = Failures(agent.tool_errors)
        self.identity = object()  # for caches, which must not keep a whole revision alive
        self.caps = caps_of(agent.budget)
        self.capped = any(caps != NO_CAPS for caps in self.caps.values())
        self.left_types = _left_types(agent, pii_types)
        self._config = config
        self._tools: Recent[str, ToolProfile] = Recent(4096)
        self._told: Recent[str, bool] = Recent(1024)

    def tool(self, wire_name: str) -> ToolProfile:
        profile = self._tools.get(wire_name)
        if profile is None:
            profile = ToolProfile(self._config, self.agent, lookup.policy_name(wire_name))
            self._tools.put(wire_name, profile, 1 + len(wire_name) // 256)
        return profile

    def first_time(self, topic: str) -> bool:
        """For what the log should say only once."""
        if self._told.get(topic):
            return False
        self._told.put(topic, True)
        return True

    def model_names(self) -> list[str]:
        """The names, not the globs, that both the agent and the gateway know."""
        names = dict.fromkeys((*self._config.models, *self.agent.models))
        return [name for name in names if not set(name) & set("*?[") and self.may_ask_for(name)]

    def may_ask_for(self, model: str) -> bool:
        known = lookup.model_entry(self._config, model) is not None
        return known and lookup.matches(model, self.agent.models)


class Identities:
    def __init__(self, config: Config, pii_types: Iterable[str]) -> None:
        self.profiles = {name: Profile(config, name, pii_types) for name in config.agents}
        self._by_hash = {
            digest: profile
            for profile in self.profiles.values()
            for digest in lookup.key_hashes(profile.agent)
        }

    def agent(self, headers: Mapping[str, str]) -> Profile:
        if own := headers.get("x-stanchion-key"):
            keys = [own]
        else:
            scheme, _, token = headers.get("authorization", "").partition(" ")
            keys = [token if scheme.lower() == "bearer" else "", headers.get("x-api-key", "")]
        for key in keys:
            if key and (profile := self._by_hash.get(lookup.key_hash(key.strip()))):
                return profile
        raise Unauthenticated(
            "This is not the key of any agent of this gateway."
            if any(keys)
            else "Send the agent's key as `Authorization: Bearer KEY` or in `x-api-key`."
        )


def _left_types(agent: Agent, types: Iterable[str]) -> frozenset[str]:
    """What must stay in-house has to be found, even where it is then left as it is."""
    left = {kind for kind in types if agent.pii.types.get(kind, agent.pii.default) == "leave"}
    return frozenset(left.difference(agent.in_house.types if agent.in_house else ()))


async def end_user(agent: Agent, headers: Mapping[str, str]) -> User | None:
    source = agent.user
    if source is None:
        return None
    name = source.jwt.header if source.jwt else source.header or ""
    stated = _text(headers.get(name.lower(), ""))
    if not stated:
        if source.required:
            raise Unauthenticated(f"This agent must name its user in {name}.", code="no_user")
        return None
    if source.jwt:
        return await _verified(source.jwt, stated.removeprefix("Bearer "))
    roles = _text(headers.get((source.roles_header or "").lower(), "")).split(",")
    return User(stated, tuple(role.strip() for role in roles if role.strip()))


def _text(header: str) -> str:
    # Bytes that are not UTF-8 stay distinct, so that two users never become one.
    return header.encode("latin-1").decode("utf-8", "backslashreplace").strip()


async def _verified(settings: Jwt, token: str) -> User:
    import jwt

    key: Any
    try:
        if settings.secret:
            key, algorithms = settings.secret.get_secret_value(), ["HS256", "HS384", "HS512"]
        elif settings.public_key:
            key, algorithms = settings.public_key.read_bytes(), _PUBLIC_KEY_ALGORITHMS
        else:
            keys = _key_set(settings.jwks_url)
            key = (await asyncio.to_thread(keys.get_signing_key_from_jwt, token)).key
            algorithms = _PUBLIC_KEY_ALGORITHMS
        claims = jwt.decode(
            token,
            key,
            algorithms,
            audience=settings.audience,
            issuer=settings.issuer,
            options={"require": ["exp", settings.user_claim]},
        )
    except (jwt.PyJWKClientConnectionError, OSError) as error:
        raise Unavailable("The keys for users' tokens cannot be read.") from error
    except (jwt.PyJWTError, TypeError) as error:
        raise Unauthenticated(
            f"The user's token is not valid ({type(error).__name__}).", code="invalid_user_token"
        ) from None
    roles = claims.get(settings.roles_claim) or ()
    roles = roles.split() if isinstance(roles, str) else roles
    return User(str(claims[settings.user_claim]), tuple(map(str, roles)))


@functools.lru_cache(maxsize=64)
def _key_set(url: str) -> "PyJWKClient":
    from jwt import PyJWKClient

    return PyJWKClient(url, timeout=5)
