"""The `redis` and `retention` sections."""

from pydantic import SecretStr

from stanchion.config.values import Seconds, Settings

_DAY = 86400


class Redis(Settings):
    url: SecretStr


class Retention(Settings):
    sessions: Seconds = 7 * _DAY
    """What a session needs in order to go on, counted from its last request."""
    actions: Seconds = 30 * _DAY
    """Finished holds and ledger entries."""
