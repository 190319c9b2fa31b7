"""The ways in which stored state fails."""

from stanchion.config.problems import ConfigError
from stanchion.core.errors import Unavailable


class StoreUnavailable(Unavailable):
    """The message is for the agent; `cause` is for the operator."""

    code = "store_unavailable"

    def __init__(self, cause: object) -> None:
        super().__init__("The gateway cannot reach its state store. Try again shortly.")
        self.cause = str(cause) or type(cause).__name__


class Unreadable(Unavailable):
    code = "state_unreadable"

    def __init__(self) -> None:
        super().__init__("Stored data could not be decrypted: it is damaged or has another key.")


def refuse_newer(what: object, found: int, known: int) -> None:
    if found > known:
        raise ConfigError(
            f"{what}: has format {found}, and this release reads up to {known}. "
            "Upgrade Stanchion, or restore a backup made by this release"
        )
