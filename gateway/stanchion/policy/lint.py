"""Rego that compiles and yet would never have its say."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from stanchion.config.problems import Problem, did_you_mean
from stanchion.config.root import Config
from stanchion.config.tool_checks import overlaps
from stanchion.core.jsonio import JsonObject
from stanchion.policy.bundle import Bundle, Module
from stanchion.policy.schemas import allowed_values
from stanchion.policy.syntax import Name, Syntax

VERDICTS = ("deny", "hold", "warn")
_RULES = ("stanchion", "rules")
_RESERVED = {"config", "lib", "main", "shipped"}
_VERDICT_LIKE = re.compile(
    r"allow$|den[yi]|hold|held|warn|block$|refuse|reject|violation", re.IGNORECASE
)
_NOT_TEXT = {"object", "array", "set", "number", "boolean", "null"}
_LIB_RULE = re.compile(r"^(?!package |import |default )([a-z]\w*)", re.MULTILINE)


class Lint:
    def __init__(
        self, modules: dict[Module, Syntax], bundle: Bundle, config: Config, schema: JsonObject
    ) -> None:
        self._modules = modules
        self._config = config
        self._schema = schema
        self._used = {
            name[1:] if name[0] == "data" else (*syntax.package, name[0])
            for syntax in modules.values()
            for name, _ in syntax.references()
            if name
        }
        library = next(m.text for m in bundle.modules if m.name == "stanchion/lib.rego")
        self._defined: set[Name] = {
            *((*s.package, rule.name) for s in modules.values() for rule in s.rules),
            *(("stanchion", "lib", name) for name in _LIB_RULE.findall(library)),
            *(("stanchion", name) for name in _RESERVED - {"lib"}),
            *((name,) for name in bundle.data if name != "stanchion"),
        }

    def problems(self) -> Iterator[Problem]:
        for module, syntax in self._modules.items():
            checks = (self._heads(syntax), self._references(syntax), self._comparisons(syntax))
            for check in checks:
                yield from (Problem(module.path, *found) for found in check)

    def _heads(self, syntax: Syntax) -> Iterator[tuple[int, str, bool]]:
        package = ".".join(syntax.package)
        if syntax.package[0] == "stanchion" and _RESERVED.intersection(syntax.package[1:2]):
            message = f"package {package} is the gateway's own. Write `package stanchion.rules`."
            yield syntax.package_line, message, False
            return
        for rule in syntax.rules:
            name = (*syntax.package, rule.name)
            used = any(_nested(name, other) for other in self._used)
            if syntax.package == _RULES and rule.name in VERDICTS:
                if not rule.is_set or rule.members[0]["type"] in _NOT_TEXT:
                    fix = f'Write `{rule.name} contains "the reason" if {{ … }}`.'
                    yield rule.line, f"`{rule.name}` must be a set of strings. {fix}", False
            elif used:
                continue
            elif rule.name in VERDICTS:
                cause = f"nothing reads `{rule.name}` in package {package}"
                yield syntax.package_line, f"{cause}. Write `package stanchion.rules`.", False
            else:
                close = get_close_matches(rule.name.lower(), VERDICTS, 1, 0.7)
                meant = bool(close or _VERDICT_LIKE.match(rule.name))
                if rule.is_set or (meant and syntax.package == _RULES):
                    fix = "The gateway reads only the sets `deny`, `hold` and `warn`."
                    fix = f"Did you mean `{close[0]}`?" if close else fix
                    yield rule.line, f"nothing reads `{rule.name}`. {fix}", not meant

    def _references(self, syntax: Syntax) -> Iterator[tuple[int, str, bool]]:
        for name, line in syntax.references():
            path = name[1:]
            if name[:1] != ("data",) or any(_nested(path, known) for known in self._defined):
                continue
            if self._config.policy.url and path[0] != "stanchion":
                continue  # the team's OPA may hold it
            choices = [".".join(("data", *known)) for known in self._defined]
            fix = did_you_mean(".".join(name), choices, "Define it, or correct the name.")
            if path[0] in ("agents", "tools", "config"):
                fix = "The configuration is under data.stanchion.config."
            yield line, f"{'.'.join(name)} is not defined. {fix}", False

    def _comparisons(self, syntax: Syntax) -> Iterator[tuple[int, str, bool]]:
        agents = self._config.agents
        entries = [entry for agent in agents.values() for entry in agent.tools]
        for name, text, line in syntax.comparisons():
            if name == ("input", "agent") and text not in agents:
                yield (
                    line,
                    f"there is no agent `{text}`. {did_you_mean(text, agents)}".strip(),
                    True,
                )
            elif name == ("input", "call", "name") and not overlaps(text, entries):
                fix = did_you_mean(text, entries, "Add it to an agent's `tools`.")
                yield line, f"`{text}` matches no tool that an agent may use. {fix}", True
            elif name[0] == "input":
                values = allowed_values(self._schema, list(name[1:]))
                if values and text not in values:
                    fix = did_you_mean(text, values, f"Its values are {', '.join(values)}.")
                    yield line, f"{'.'.join(name)} is never `{text}`. {fix}", False


def _nested(one: Name, other: Name) -> bool:
    return all(a == b for a, b in zip(one, other, strict=False))
