"""The `redis` and `retention` sections."""

from pathlib import Path

from pydantic import Field, SecretStr

from stanchion.config.values import Bytes, Listen, Seconds, Settings

_DAY = 86400


class Sentinel(Settings):
    service: str
    """The name under which the sentinels watch the primary."""
    addresses: list[Listen] = Field(min_length=1)
    password: SecretStr | None = None
    """The sentinels' own password."""


class Redis(Settings):
    url: SecretStr
    """`redis://`, `rediss://` or `unix://`. With `sentinel`, its host and port are not used."""
    password: SecretStr | None = None
    """Instead of a password in the URL, where it has to be percent-encoded."""
    prefix: str = "stanchion"
    """Starts every key, so that several fleets can share a server."""
    timeout: Seconds = Field(default=2, gt=0)
    replicas: int = Field(default=0, ge=0)
    """The Redis replicas that must have an approval or a write before it takes effect."""
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    sentinel: Sentinel | None = None


class Retention(Settings):
    sessions: Seconds = 7 * _DAY
    """What a session needs in order to go on, counted from its last request."""
    actions: Seconds = 30 * _DAY
    """Finished holds and ledger entries."""
    history: Seconds = 30 * _DAY
    """The records that the console and `policy replay` read."""
    history_records: int | None = Field(default=None, gt=0)
    """The most records in the history: by default 2,000,000 on SQLite and 200,000 on Redis."""
    details: Seconds = 7 * _DAY
    """The encrypted excerpts and policy inputs in the history. 0 keeps none."""
    audit: Seconds = Field(default=400 * _DAY, gt=0)
    """Audit files, counted from their last record."""
    audit_file_size: Bytes = 128 << 20
    """A new audit file is started at this size, and each day."""
