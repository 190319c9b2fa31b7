"""The `policy` section."""

from pathlib import Path

from pydantic import Field, SecretStr

from stanchion.config.values import Seconds, Settings


class PolicySource(Settings):
    dir: Path | None = None
    """Your Rego and data files, added to the shipped rules."""
    url: str | None = Field(default=None, pattern=r"^https?://([\w.-]+|\[[\w:]+\])(:\d{1,5})?/?$")
    """An OPA that you run. The gateway uploads its rules there and starts none of its own."""
    token: SecretStr | None = None
    """The bearer token for that OPA."""
    opa: Path | None = None
    """The OPA binary. Default: the one installed with Stanchion."""
    timeout: Seconds = 5
    """The longest that one decision may take."""
