"""Rules for one argument of a tool."""

import posixpath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from stanchion.config.values import Settings

Kind = Literal["sql", "path", "patch", "url", "shell", "shell_lines"]
Statement = Literal[
    "select", "insert", "update", "delete", "merge", "create", "alter", "drop", "truncate",
    "grant", "describe", "transaction", "other",
]  # fmt: skip
SqlDialect = Literal[
    "bigquery", "clickhouse", "databricks", "duckdb", "mysql", "oracle", "postgres", "redshift",
    "snowflake", "spark", "sqlite", "trino", "tsql",
]  # fmt: skip

_Folder = Annotated[str, AfterValidator(posixpath.normpath)]
_Scalar = str | bool | int | float
_SHELL = ("shell", "shell_lines")
_KINDS_OF = {
    "dialect": ("sql",),
    "statements": ("sql",),
    "tables": ("sql",),
    "functions": ("sql",),
    "within": ("path", "patch", *_SHELL),
    "except_paths": ("path", "patch", *_SHELL),
    "hosts": ("url", *_SHELL),
    "commands": _SHELL,
    "except_commands": _SHELL,
}


class ArgumentRule(Settings):
    otherwise: Literal["deny", "hold"] = "deny"
    """What happens to a call that breaks this rule."""
    sources: tuple[Literal["operator", "user", "trusted_tool", "allowlist"], ...] = Field(
        (), alias="from"
    )
    """The value must have come from one of these."""
    is_user: bool = False
    """The value must be given, and be the end user's id."""
    roles: tuple[str, ...] = ()
    """Only an end user with one of these roles may pass this argument."""
    min: int | float | None = None
    max: int | float | None = None
    one_of: tuple[_Scalar, ...] | None = None
    """The allowed values, or globs of them."""
    none_of: tuple[_Scalar, ...] = ()
    """Forbidden values, or globs of them, in any letter case."""

    kind: Kind | None = None
    """Parse the value, and give policy the facts. A value that does not parse breaks the rule."""
    dialect: SqlDialect | None = None
    statements: tuple[Statement, ...] | None = None
    """The allowed kinds of SQL statement."""
    tables: tuple[str, ...] | None = None
    """The allowed tables, or globs of them, as the query spells them: `orders`, `sales.*`."""
    functions: tuple[str, ...] = ()
    """With `statements` or `tables`: the functions allowed beside SQL's common ones."""
    within: tuple[_Folder, ...] | None = None
    """The folders that paths must stay in. `.` allows relative paths that do not climb out."""
    except_paths: tuple[str, ...] = ()
    """Files and folders that are off limits at any depth: `.git`, `*.pem`."""
    hosts: tuple[str, ...] | None = None
    """The hosts, or globs of them, that URLs may name."""
    commands: tuple[str, ...] | None = None
    """The allowed commands, by their first words: `ls`, `git status`."""
    except_commands: tuple[str, ...] = ()
    """A program, and words that must not all occur after it: `find -delete`."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for name, kinds in _KINDS_OF.items():
            if name in self.model_fields_set and self.kind not in kinds:
                raise ValueError(f"`{name}` needs `kind: {'` or `kind: '.join(kinds)}` beside it")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max, so no value could pass")
        return self
