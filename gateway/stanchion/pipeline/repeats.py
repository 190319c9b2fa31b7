"""How often a call has been made already in this user turn. Policy sets the limits."""

from collections.abc import Callable, Sequence
from itertools import takewhile

from stanchion.pipeline.memory import Step
from stanchion.policy.facts import Repeats

_LONGEST_CYCLE = 5


def repeats(steps: Sequence[Step], key: str, writes: Callable[[str], bool]) -> Repeats:
    ran = [step for step in steps if step.status not in ("refused", "pending")]
    # After a different write the same call may well have a new answer.
    recent = takewhile(lambda step: step.key == key or not writes(step.tool), reversed(ran))
    same = [step for step in recent if step.key == key]
    latest = next((step.result_digest for step in same if step.result_digest), "")
    identical = list(takewhile(lambda step: step.result_digest in ("", latest), same))
    return Repeats(len(identical) + 1, len(same) + 1, _cycles(ran, key))


def _cycles(steps: Sequence[Step], key: str) -> int:
    trail = [(step.key, step.result_digest) for step in steps]
    most = 0
    for length in range(2, min(_LONGEST_CYCLE, len(trail)) + 1):
        cycle = trail[-length:]
        if cycle[0][0] != key or len({call for call, _ in cycle}) == 1:
            continue
        rounds = 1
        while trail[-(rounds + 1) * length : -rounds * length] == cycle:
            rounds += 1
        most = max(most, rounds)
    return most
