"""What a parser makes of one argument."""

from msgspec import Struct


class Parsed(Struct):
    errors: list[str] = []  # what could not be read; any entry makes the value dangerous
    statements: list[str] = []  # SQL: the kind of every statement, nested ones too
    tables: list[str] = []
    functions: list[str] = []  # SQL: those that are not common ones
    paths: list[str] = []  # normalised; relative ones stay relative
    hosts: list[str] = []
    commands: list[list[str]] = []  # shell: the words of every command, unquoted


class UnreadableError(ValueError):
    """Its text is shown and logged, so it never quotes the value."""
