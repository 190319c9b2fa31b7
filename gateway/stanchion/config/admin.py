"""The `admin`, `approvers` and `notify` sections."""

from pydantic import SecretStr

from stanchion.config.listening import Tls
from stanchion.config.values import Address, Listen, Settings, Sha256


class Admin(Settings):
    listen: Listen = Address("127.0.0.1", 8081)
    tls: Tls | None = None


class Approver(Settings):
    token: SecretStr | None = None
    token_sha256: Sha256 | None = None


class Notify(Settings):
    pass
