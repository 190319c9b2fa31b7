"""A shell script as simple commands. Syntax that is not listed here is unreadable."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from stanchion.policy.parsers.parsed import UnreadableError

ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=", re.ASCII)

_BASH = Language(tree_sitter_bash.language())
_MOST_NODES = 3000
_GROUPS = {
    "program", "list", "pipeline", "subshell", "compound_statement", "negated_command",
    "if_statement", "elif_clause", "else_clause", "while_statement", "do_group",
    "variable_assignments",
}  # fmt: skip
_REDIRECTS = {"file_redirect", "heredoc_redirect", "herestring_redirect"}
_NO_FILES = {"/dev/null", "/dev/stdout", "/dev/stderr"}
# The parser splits words at these, and bash does not.
_FALSE_GAP = re.compile(r"[\r\v\f\ufeff]|\S\\\n")
_BLANK = re.compile(rb"(?:[ \t\n]|\\\n)*")
# An expansion, or a descriptor's name before a redirection.
_BRACES = re.compile(r"(?s)^[^{]*+\{(?>.*?(?:,|\.\.)).*\}|^\{\w+\}$")
_NOT_BARE = re.compile(r"""[\s$`;&|<>()'"]""")
_QUOTED_TEXT = re.compile(r"\$\(cat <<'(\w+)'\n((?:(?!\1).*\n)*)\1\n\s*\)")
_DUPLICATE = re.compile(r"\d?[<>]&\d(?!\S)")
_REDIRECT = re.compile(rf"{_DUPLICATE.pattern}|(?:\d?(?:<<<|<|>>|>\||>)|&>>?)(?![&<>(])")
_NOT_PLAIN = "it is not a plain shell command"
_DYNAMIC = "it uses a variable or a substitution, whose value is not known"


class Command(NamedTuple):
    words: list[str]
    files: list[str]  # that it is redirected to or from
    stdin: str = ""


def commands_in(script: str) -> Iterator[Command]:
    root = Parser(_BASH).parse(script.encode()).root_node
    if root.has_error or _FALSE_GAP.search(script):
        raise UnreadableError(_NOT_PLAIN)
    if root.descendant_count > _MOST_NODES:
        raise UnreadableError("it has too many words")
    source = script.encode()
    if not _BLANK.fullmatch(source[: root.start_byte] + source[root.end_byte :]):
        raise UnreadableError(_NOT_PLAIN)
    yield from _statements(root)


def _statements(node: Node) -> Iterator[Command]:
    if node.type in _GROUPS and not _text(node).startswith("(("):
        for child in _children(node):
            yield from _statements(child)
    elif node.type in ("command", "redirected_statement"):
        yield from _simple(node)
    elif node.type == "variable_assignment" and ASSIGNMENT.match(_text(node)):
        yield Command([_word(node)], [])
    elif node.type != "comment":
        raise UnreadableError(f"it uses a shell {node.type.replace('_', ' ')}")


def _simple(node: Node) -> list[Command]:
    """A command, or a group with redirections. The first assignments count as commands."""
    before: list[Command] = []
    after: list[Command] = []
    words: list[str] = []
    files: list[str] = []
    stdin = ""
    pending = _children(node)[::-1]
    if node.type == "redirected_statement" and pending[-1].type not in _REDIRECTS:
        before = list(_statements(pending.pop()))
        if before:  # words after a redirection belong to the last command
            last = before.pop()
            words, files, stdin = last.words, last.files, last.stdin
    previous: Node | None = None
    while pending:
        child = pending.pop()
        touching = previous is not None and previous.end_byte == child.start_byte
        if child.type == "file_redirect":
            target, *more = _operands(child)
            if not _DUPLICATE.match(_text(child)):
                files.append(_word(target))
            pending += reversed(more)
        elif child.type == "heredoc_redirect":
            stdin, rest = _heredoc(child)
            pending += reversed(rest)
        elif child.type == "herestring_redirect":
            text, *more = _operands(child)
            stdin = _word(text)
            pending += reversed(more)
        elif child.type == "variable_assignment" and not words:
            before += _statements(child)
        elif child.type in _GROUPS or child.type in ("command", "redirected_statement"):
            after += _statements(child)
        elif touching:
            raise UnreadableError(_NOT_PLAIN)
        else:
            words.append(_word(child))
        previous = child
    files = [file for file in files if file not in _NO_FILES]
    return [*before, Command(words, files, stdin), *after]


def _operands(redirect: Node) -> list[Node]:
    """Its target, and the command's further words."""
    operands = [child for child in _children(redirect) if child.type != "file_descriptor"]
    apart = all(a.end_byte < b.start_byte for a, b in pairwise(operands))
    new_command_in_sh = _text(redirect).startswith("&") and len(operands) > 1
    if new_command_in_sh or not (operands and apart and _REDIRECT.match(_text(redirect))):
        raise UnreadableError(_NOT_PLAIN)
    return operands


def _heredoc(node: Node) -> tuple[str, list[Node]]:
    """Its text, and what else stands on the line that starts it."""
    parts = {child.type: _text(child) for child in node.named_children}
    start = parts.get("heredoc_start", "")
    if not (re.fullmatch(r"""(['"]?)\w+\1""", start) and _text(node).startswith("<<")):
        raise UnreadableError("its here-document has an unusual delimiter")
    # Bash ends it at the first line that is exactly the delimiter. The parser must agree.
    _, *lines = _text(node).split("\n")
    ends = [line.lstrip("\t") == start.strip("'\"") for line in lines]
    indented = bool(lines) and lines[-1].startswith("\t") and "<<-" not in _text(node)[:5]
    if not ends or not ends[-1] or any(ends[:-1]) or indented:
        raise UnreadableError("the end of its here-document is unclear")
    body = "\n".join(lines[:-1])
    if start[0] not in "'\"" and re.search(r"[$`\\]", body):
        raise UnreadableError(_DYNAMIC)
    own = ("heredoc_start", "heredoc_body", "heredoc_end")
    return body, [child for child in node.named_children if child.type not in own]


def _word(node: Node) -> str:
    text = _text(node)
    if node.type in ("word", "number", "variable_name") and not node.named_children:
        if _NOT_BARE.search(re.sub(r"\\.", "", text).removesuffix("$")):
            raise UnreadableError(_DYNAMIC)
        return re.sub(r"\\(.)", r"\1", text)
    if node.type == "raw_string":
        return text[1:-1]
    if node.type == "string":
        return _double_quoted(text[1:-1])
    if node.type in ("command_name", "concatenation", "variable_assignment"):
        bare = "".join(_text(part) for part in node.children if "string" not in part.type)
        if sum(len(_text(part)) for part in node.children) != len(text) or _BRACES.search(bare):
            raise UnreadableError("it uses brace expansion or an unusual word")
        return "".join("=" if part.type == "=" else _word(part) for part in node.children)
    if text == "$?":
        return "0"
    raise UnreadableError(_DYNAMIC)


def _double_quoted(text: str) -> str:
    if quoted := _QUOTED_TEXT.fullmatch(text):  # how agents write a commit message
        return quoted[2].rstrip("\n")
    if re.search(r"`|\$(?![?|)\s]|$)", re.sub(r"(?s)\\.", "_", text)):
        raise UnreadableError(_DYNAMIC)
    return re.sub(r'\\([$`"\\])|\\\n', r"\1", text)


def _children(node: Node) -> list[Node]:
    """The named ones, once it is clear that the parser has skipped nothing between them."""
    text, position = node.text or b"", 0
    for child in node.children:
        start = child.start_byte - node.start_byte
        gap = text[position:start]
        ends_command = node.type in ("command", "file_redirect") and b"\n" in gap.replace(
            b"\\\n", b""
        )
        joined = child.type == "comment" and start and not gap
        stray = node.type == "command" and not child.is_named
        if not _BLANK.fullmatch(gap) or ends_command or joined or stray:
            raise UnreadableError(_NOT_PLAIN)
        position = child.end_byte - node.start_byte
    return node.named_children


def _text(node: Node) -> str:
    return (node.text or b"").decode()
