"""The shell parser against bash itself, in an empty folder and with no program to run."""

import random
import shutil
import subprocess

from stanchion.policy.parsers.parsed import UnreadableError
from stanchion.policy.parsers.shell_syntax import commands_in

PIECES = [
    *("aa", "bb", "cc", "-x", "1", "k=v", "E") * 4,
    *(" ",) * 22,
    *("\n", ";", "&&", "|", "'", "'", '"', '"', "\\", "\\\n", "#", "$", "`", "(", ")", "{", "}"),
    *(",", "\t", ">", "2>", ">&", "<<E\n", "<<'E'\n", "\nE\n", "<<<", "=", "''", '"aa bb"', "$("),
]
# Every command is unknown, so bash only reports it.
REPORT = "command_not_found_handle() { printf '%s\\0' \"$(printf '%s\\1' \"$@\")\" >> ../ran; }\n"


def disagreements(seed, count, folder):
    rng, bash, work = random.Random(seed), shutil.which("bash"), folder / "work"
    work.mkdir()
    while count:
        script = "aa " + "".join(rng.choices(PIECES, k=rng.randint(2, 12)))
        try:
            commands = list(commands_in(script))
        except UnreadableError:
            continue
        count -= 1
        (folder / "ran").write_text("")
        environment = {"PATH": str(folder / "nothing")}
        run = [bash, "--norc", "-c", REPORT + script]
        subprocess.run(run, cwd=work, env=environment, input=b"", capture_output=True, timeout=20)
        ran = [line.split("\1")[:-1] for line in (folder / "ran").read_text().split("\0")[:-1]]
        unseen = [words for words in ran if words not in [command.words for command in commands]]
        for file in work.iterdir():
            if not any(file.name in command.files for command in commands):
                unseen.append(file.name)
            file.unlink()
        yield script, ran, unseen


def test_bash_runs_and_writes_nothing_that_the_parser_did_not_report(tmp_path):
    results = list(disagreements(seed=1, count=300, folder=tmp_path))
    assert [(script, unseen) for script, _, unseen in results if unseen] == []
    assert sum(bool(ran) for _, ran, _ in results) > 200
