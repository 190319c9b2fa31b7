"""What SQL does, and to which tables."""

import logging
import re

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import Scope, traverse_scope

from stanchion.config.arguments import Statement
from stanchion.policy.parsers.parsed import Parsed, UnreadableError

# Its warnings quote the query.
logging.getLogger("sqlglot").disabled = True

_KINDS: dict[type, Statement] = {
    exp.Select: "select",
    exp.SetOperation: "select",
    exp.Subquery: "select",
    exp.Insert: "insert",
    exp.Update: "update",
    exp.Delete: "delete",
    exp.Merge: "merge",
    exp.Create: "create",
    exp.Into: "create",
    exp.Alter: "alter",
    exp.Drop: "drop",
    exp.TruncateTable: "truncate",
    exp.Grant: "grant",
    exp.Revoke: "grant",
    exp.Describe: "describe",
    exp.Show: "describe",
    exp.Transaction: "transaction",
    exp.Commit: "transaction",
    exp.Rollback: "transaction",
    exp.Lock: "update",
    exp.NextValueFor: "update",
}
# Functions that sqlglot knows, and that reach files or the network.
_OUTSIDE = re.compile(r"read_|.*file|ai_|ml_|.*_url$|generate_text", re.IGNORECASE)
_COMMON = {"age", "date_part", "datetime", "julianday", "now", "strftime", "total"}
# Plain strings and comments, or else what ends a string or a comment in some databases only.
_LEXEME = re.compile(
    r"""'[^'\\]*'|"[^"\\]*"|--[ \t][^\r\n]*(?:\r?\n|$)|(\\|[#`\['"]|\$\w*\$|/[*/]|--)"""
)
_RUNNING_COMMENT = re.compile(r"/\*M?!")


def read_sql(text: str, dialect: str | None, parsed: Parsed) -> None:
    if _RUNNING_COMMENT.search(text):
        raise UnreadableError("it has a comment that MySQL would run")
    if dialect is None and any(_LEXEME.findall(text)):
        raise UnreadableError("databases read its quotes or comments differently")
    try:
        statements = [
            statement
            for statement in sqlglot.parse(text, read=dialect)
            if statement and not isinstance(statement, exp.Semicolon)
        ]
        for statement in statements:
            _read_statement(statement, parsed)
    except (SqlglotError, ValueError, TypeError, LookupError, AttributeError) as error:
        if isinstance(error, UnreadableError):
            raise
        raise UnreadableError("it is not valid SQL") from None
    if not statements:
        raise UnreadableError("it has no SQL statement")


def _read_statement(statement: exp.Expr, parsed: Parsed) -> None:
    parsed.statements.append(_kind(statement) or "other")
    named_queries = _uses_of_named_queries(statement)
    for node in statement.walk():
        if isinstance(node, exp.Command):
            raise UnreadableError("it has a statement that the SQL parser does not know")
        if kind := _kind(node):
            parsed.statements.append(kind)
        if isinstance(node, exp.OnConflict) and node.expressions:
            parsed.statements.append("update")
        if node.args.get("replace") is True:
            parsed.statements.append("drop")
        if (
            node.args.get("overwrite") is True
            or str(node.args.get("alternative")).lower() == "replace"
        ):
            parsed.statements.append("delete")
        if isinstance(node, exp.Table) and node.name and id(node) not in named_queries:
            parsed.tables.append(".".join(part.name for part in node.parts))
        elif isinstance(node, exp.Func):
            _read_function(node, parsed)


def _kind(node: exp.Expr) -> Statement | None:
    return next((_KINDS[kind] for kind in type(node).__mro__ if kind in _KINDS), None)


def _read_function(node: exp.Func, parsed: Parsed) -> None:
    unknown = isinstance(node, exp.Anonymous | exp.AnonymousAggFunc)
    name = (node.name if unknown else node.sql_name()).lower()
    if isinstance(node.parent, exp.Dot) and node.arg_key == "expression":
        parsed.functions.append(f"{node.parent.this.name.lower()}.{name}")
    elif name not in _COMMON and (unknown or _OUTSIDE.match(name)):
        parsed.functions.append(name)


def _uses_of_named_queries(statement: exp.Expr) -> set[int]:
    """The table nodes that mean a WITH query. In doubt, a name counts as a real table."""
    if not statement.find(exp.With):
        return set()
    return {
        id(table)
        for scope in traverse_scope(statement)
        for table in scope.tables
        if not table.db
        and isinstance(table.parent, exp.From | exp.Join)
        and isinstance(scope.expression, exp.Select)
        and isinstance(scope.cte_sources.get(table.name), Scope)
    }
