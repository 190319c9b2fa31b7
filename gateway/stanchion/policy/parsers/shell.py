"""What a shell command runs, and the paths and hosts that it names."""

import re
from fnmatch import fnmatchcase

from stanchion.policy.parsers.parsed import Parsed, UnreadableError
from stanchion.policy.parsers.paths import normalised, read_patch
from stanchion.policy.parsers.shell_syntax import ASSIGNMENT, Command, commands_in
from stanchion.policy.parsers.urls import host_of

_SYSTEM_FOLDER = re.compile(r"^(?:/usr/local|/usr|/opt/homebrew)?/bin/(?=[^/]+$)")
_SHELLS = {"sh", "bash", "dash", "zsh"}
# Wrappers, and the words that they take before the command that they run.
_WRAPPERS = {"command": 0, "env": 0, "exec": 0, "nice": 0, "nohup": 0, "time": 0, "timeout": 1}
_RUNNERS = {".", "builtin", "doas", "eval", "source", "su", "sudo", "trap", "watch", "xargs"}
_FIND_RUNS = {"-exec", "-execdir", "-ok", "-okdir"}
_SEARCHES = {"grep", "egrep", "fgrep", "rg"}
_PATTERN_OPTION = re.compile(r"-[A-Za-z0-9]*[ef]|--(reg|f)")
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]{0,30}://")
_ATTACHED_PATH = re.compile(r"-[A-Za-z]+([/~.].*)", re.DOTALL)
# Printing or deleting lines, and plain substitutions. Other sed scripts can run or write anything.
_LINE = r"(?:\d+|\$|/(?:[^/\\\n\[]|\\.)*/)"
_PLAIN_SED = re.compile(
    rf"(?:(?:{_LINE}(?:,\+?{_LINE})?)?(?:[pdq]|s/(?:(?:[^/\\\n\[]|\\.)*/){{2}}[gip]*)(?:; ?|$))+"
)
_RUNS_UNSEEN = "it runs a command that is not spelled out"
_MAX_NESTING = 8


def read_script(script: str, parsed: Parsed, depth: int = 0) -> None:
    for command in commands_in(script):
        _read(command, parsed, depth)


def read_argv(words: list[str], parsed: Parsed) -> None:
    if not words or re.search(r"\s", words[0]):
        raise UnreadableError("its first item is not the name of a program")
    _read(Command(words, []), parsed, 0)


def _read(command: Command, parsed: Parsed, depth: int) -> None:
    if depth > _MAX_NESTING:
        raise UnreadableError("it is nested too deeply")
    for file in command.files:
        _add_path(file, parsed)
    if not command.words:
        return
    program, arguments = _SYSTEM_FOLDER.sub("", command.words[0]), command.words[1:]
    if program in _SHELLS and len(arguments) == 2 and re.fullmatch(r"-l?c", arguments[0]):
        read_script(arguments[1], parsed, depth + 1)
    elif inner := _wrapped(program, arguments):
        _read(Command(inner, [], command.stdin), parsed, depth + 1)
    elif ASSIGNMENT.match(program) and arguments:  # after `env`
        _read(Command([program], []), parsed, depth + 1)
        _read(Command(arguments, [], command.stdin), parsed, depth + 1)
    elif program in ("apply_patch", "applypatch"):
        parsed.commands.append([program])
        read_patch("\n".join([*arguments, command.stdin]), parsed)
    else:
        parsed.commands.append([program, *arguments])
        if _runs_unseen(program, arguments):
            parsed.errors.append(_RUNS_UNSEEN)
        for word in _operands(program, arguments):
            _add_operand(word, parsed)


def _wrapped(program: str, arguments: list[str]) -> list[str]:
    if program not in _WRAPPERS:
        return []
    own = _WRAPPERS[program]
    return [] if any(word.startswith("-") for word in arguments[: own + 1]) else arguments[own:]


def _runs_unseen(program: str, arguments: list[str]) -> bool:
    if program in _SHELLS:
        return not arguments or arguments[0].startswith(("-", "+"))
    if program == "sed":
        return _sed_files(arguments) is None
    if program == "find":
        return not _FIND_RUNS.isdisjoint(arguments)
    if program in _WRAPPERS:
        return bool(arguments) and (program, arguments[0]) != ("command", "-v")
    return program in _RUNNERS or bool(re.search(r"[*?\[]", program.partition("=")[0]))


def _operands(program: str, arguments: list[str]) -> list[str]:
    """The words that may name a file. In doubt a word does: most stay in the working folder."""
    if program in ("echo", "printf"):
        return []
    if program in ("cd", "pushd") and all(word.startswith("-") for word in arguments):
        return ["~"]
    if program == "sed" and (files := _sed_files(arguments)) is not None:
        return files
    if program in _SEARCHES and not any(_PATTERN_OPTION.match(word) for word in arguments):
        # The pattern comes first, unless an option with a value does.
        for index, word in enumerate(arguments):
            if not re.fullmatch(r"-[EFHIRSchilnoqrsvw]+", word):
                return arguments if word.startswith("-") else arguments[index + 1 :]
    return [program, *arguments] if "/" in program else arguments


def _sed_files(arguments: list[str]) -> list[str] | None:
    """None unless the script is a plain one."""
    script, *files = [word for word in arguments if not re.fullmatch(r"-[nEr]*i?", word)] or [""]
    plain = _PLAIN_SED.fullmatch(script) and not any(file.startswith("-") for file in files)
    return files if plain else None


def _add_operand(word: str, parsed: Parsed) -> None:
    name, _, value = word.partition("=")
    if _URL.match(word):
        parsed.hosts.append(host_of(word))
    elif _URL.match(value):
        parsed.hosts.append(host_of(value))
    elif value:
        _add_path(value, parsed)
    if attached := _ATTACHED_PATH.fullmatch(word):
        _add_path(attached[1], parsed)
    _add_path(word.removeprefix("@") if name else word, parsed)


def _add_path(word: str, parsed: Parsed) -> None:
    # In some shells `.*` matches `..` too.
    segments = [
        ".."
        if segment.startswith(".") and len(segment) < 99 and fnmatchcase("..", segment)
        else segment
        for segment in word.split("/")
    ]
    path = normalised("/".join(segments))
    if path != "/dev/null":
        parsed.paths.append(path)
