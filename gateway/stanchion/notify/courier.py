"""Delivers one target's letters, and tries again until they are taken."""

import logging
import time
from datetime import timedelta

from pyreqwest.client import Client
from pyreqwest.exceptions import PyreqwestError

from stanchion.config.admin import Target
from stanchion.notify.messages import message
from stanchion.notify.outbox import GIVE_UP_AFTER, Letter, Outbox

log = logging.getLogger(__name__)

_TIMEOUT = 10
_CLAIM = _TIMEOUT + 5  # after which another worker takes over from one that died
_LONGEST_PAUSE = 300


async def deliver_due(outbox: Outbox, client: Client, name: str, target: Target) -> None:
    while letter := await outbox.next_due(name, time.time()):
        claimed = await outbox.put_off(letter, time.time() + _CLAIM, attempts=letter.attempts + 1)
        if claimed is None:
            return
        problem, asked_pause = await _post(client, target, claimed)
        if not problem:
            await outbox.remove(claimed)
        elif time.time() > claimed.posted + GIVE_UP_AFTER:
            log.error("notify.%s never took %s (%s). Giving up.", name, claimed.id, problem)
            await outbox.remove(claimed)
        else:
            pause = min(max(2**letter.attempts, asked_pause), _LONGEST_PAUSE)
            await outbox.put_off(claimed, time.time() + pause, attempts=claimed.attempts)
            log.warning("notify.%s: %s. Trying %s again in %d s.", name, problem, letter.id, pause)
            return


async def _post(client: Client, target: Target, letter: Letter) -> tuple[str, int]:
    """What went wrong, if anything, and how long the target asks us to wait."""
    headers, body = message(target, letter.id, letter.event, time.time())
    try:
        request = client.post(target.url).headers(headers).body_bytes(body)
        async with request.timeout(timedelta(seconds=_TIMEOUT)).build_streamed() as response:
            status, pause = response.status, response.get_header("retry-after") or ""
    except (PyreqwestError, ValueError) as error:
        return type(error).__name__, 0  # Its text holds the URL, which is a secret.
    return "" if 200 <= status < 300 else f"HTTP {status}", int(pause) if pause.isdecimal() else 0
