"""Checking the user's Rego before it decides anything."""

import re
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from stanchion.config.problems import ConfigError, Problem, did_you_mean, warnings_only
from stanchion.config.root import Config
from stanchion.core import jsonio
from stanchion.core.jsonio import JsonObject
from stanchion.policy.binary import run_opa
from stanchion.policy.bundle import Bundle, Module
from stanchion.policy.lint import Lint
from stanchion.policy.schemas import ANYTHING, schemas_for
from stanchion.policy.syntax import Syntax, parse

# The schema built-ins fetch any URL in a `$ref`.
_REACH_OUTSIDE = {
    "http.send", "net.lookup_ip_addr", "opa.runtime", "json.match_schema", "json.verify_schema",
}  # fmt: skip
# OPA does not mark these as nondeterministic, though they compare a date with the clock.
_READ_THE_CLOCK = {
    "crypto.x509.parse_and_verify_certificates",
    "crypto.x509.parse_and_verify_certificates_with_options",
}
_NULL_TEST = re.compile(r"(?<=[=!]=) *null\b|\bnull *(?=[=!]=)")
_TYPED = """\
# METADATA
# scope: subpackages
# schemas:
#   - input: schema.input
#   - data.stanchion.config: schema.data
package {}
"""


class Verified(NamedTuple):
    warnings: list[Problem]
    deterministic: bool  # equal inputs get equal decisions


def verify(opa: Path, bundle: Bundle, config: Config) -> Verified:
    """Raises ConfigError with the file and line of each error."""
    parsed = {module: parse(opa, module.text) for module in bundle.modules if module.custom}
    if not parsed:
        return Verified([], deterministic=True)
    modules = {module: syntax for module, syntax in parsed.items() if syntax}
    facts, data = schemas_for(config)
    errors = _compile(opa, bundle, modules, facts, data)
    problems = [_problem(error, bundle, modules) for error in errors]
    if len(modules) == len(parsed):
        problems += Lint(modules, bundle, config, facts).problems()
    varying = _READ_THE_CLOCK | {
        builtin["name"]
        for builtin in capabilities(opa)["builtins"]
        if "nondeterministic" in builtin
    }
    used = {".".join(name) for syntax in modules.values() for name, _ in syntax.references()}
    return Verified(warnings_only(set(problems)), varying.isdisjoint(used))


@lru_cache(maxsize=4)
def capabilities(opa: Path) -> JsonObject:
    done = run_opa(opa, "capabilities", "--current")
    if done.returncode or not done.stdout.startswith(b"{"):
        raise ConfigError(Problem(opa, None, "is not OPA. Correct policy.opa."))
    found: JsonObject = jsonio.decode(done.stdout)
    builtins = [builtin for builtin in found["builtins"] if builtin["name"] not in _REACH_OUTSIDE]
    return found | {"builtins": builtins, "allow_net": []}


def _compile(
    opa: Path, bundle: Bundle, modules: dict[Module, Syntax], facts: JsonObject, data: JsonObject
) -> list[JsonObject]:
    # The schemas have lost their nulls, so a comparison with null must not be a type error.
    checked = [replace(m, text=_NULL_TEST.sub(f"input.{ANYTHING}", m.text)) for m in bundle.modules]
    with replace(bundle, modules=tuple(checked)).staged() as folder:
        (folder / "schemas").mkdir()
        (folder / "schemas/input.json").write_bytes(jsonio.encode(facts))
        (folder / "schemas/data.json").write_bytes(jsonio.encode(data))
        (folder / "capabilities.json").write_bytes(jsonio.encode(capabilities(opa)))
        for root in {"stanchion", *(syntax.package[0] for syntax in modules.values())}:
            (folder / f"bundle/{root}.rego").write_text(_TYPED.format(root), encoding="utf-8")
        options = ["--format=json", "--schema=schemas", "--capabilities=capabilities.json"]
        done = run_opa(opa, "check", *options, "--max-errors=50", "bundle", folder=folder)
    if done.returncode == 0:
        return []
    report = done.stderr or done.stdout
    if not report.startswith(b"{"):
        raise ConfigError(bundle.with_real_paths(report.decode(errors="replace").strip()))
    return list(jsonio.decode(report)["errors"])


def _problem(error: JsonObject, bundle: Bundle, modules: dict[Module, Syntax]) -> Problem:
    location = error.get("location", {})
    file, line = bundle.with_real_paths(location.get("file", "policy")), location.get("row")
    # For a name that comes through an import, OPA gives the line of the import's last use.
    wrong = error["message"].removeprefix("undefined ref: ").partition("[")[0]
    lines = [
        reference.line
        for module, syntax in modules.items()
        for reference in syntax.references()
        if str(module.path) == file and ".".join(reference.name) == wrong
    ]
    line = lines[0] if lines and line not in lines else line
    return Problem(file, line, bundle.with_real_paths(_explained(error)))


def _explained(error: JsonObject) -> str:
    message: str = re.sub(r"__local\d+__", "_", error["message"].strip())
    details = error.get("details") or {}
    if message.startswith("undefined ref") and (choices := details.get("oneOf")):
        fields = sorted(str(choice) for choice in choices if choice not in ("", ANYTHING))
        wrong = str(details["ref"][details["pos"]]["value"])
        listing = f"The fields there are {', '.join(fields)}."
        if details["ref"][details["pos"] - 1]["value"] == "parsed":
            listing = f"Give the tool `arguments: {{{wrong}: {{kind: …}}}}` to have it parsed."
        name = message.removeprefix("undefined ref: ")
        return f"{name} does not exist. {did_you_mean(wrong, fields, listing)}"
    if (function := message.removeprefix("undefined function ")) in _REACH_OUTSIDE:
        return f"{function} is not available: policy may not reach outside. Use a data file."
    if "keyword is required" in message:
        return f'{message}. Write Rego v1: `deny contains "the reason" if {{ … }}`.'
    return f"{message}."
