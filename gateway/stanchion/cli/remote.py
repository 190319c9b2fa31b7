"""The admin API as the commands reach it: its address, the token, and errors for a terminal."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

import click

_DEFAULT_FILE = Path("stanchion.yaml")
_DEFAULT_URL = "http://127.0.0.1:8081"
_PATIENCE = 120  # `undo` waits for a tool


def printable(text: object) -> str:
    """One line in which nothing can move the cursor, hide itself or reorder its neighbours."""
    import regex

    hidden = r"[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]"
    return regex.sub(hidden, lambda found: ascii(found[0])[1:-1], str(text))


def path_of(*segments: str) -> str:
    return "/api/" + "/".join(quote(segment, safe="") for segment in segments)


@dataclass(frozen=True)
class AdminApi:
    url: str
    token: str
    own_certificate: Path | None = None

    def get(self, path: str, **query: object) -> Any:
        return self._call("GET", f"{path}?{urlencode(query)}", None)

    def post(self, path: str, **body: object) -> Any:
        return self._call("POST", path, body)

    def _call(self, method: str, path: str, body: object) -> Any:
        import http.client
        import json
        import ssl

        try:
            address = urlsplit(self.url)
            if address.scheme == "https":
                context = ssl.create_default_context(cafile=self.own_certificate)
                if self.own_certificate:  # It is trusted as itself, whatever name it is for.
                    context.check_hostname = False
                    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
                connection: http.client.HTTPConnection = http.client.HTTPSConnection(
                    address.netloc, timeout=_PATIENCE, context=context
                )
            else:
                connection = http.client.HTTPConnection(address.netloc, timeout=_PATIENCE)
            connection.request(
                method,
                address.path.rstrip("/") + path,
                None if body is None else json.dumps(body),
                {"authorization": f"Bearer {self.token}", "content-type": "application/json"},
            )
            with connection.getresponse() as response:
                status, data = response.status, response.read()
            connection.close()
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise click.ClickException(
                f"Cannot reach the gateway at {self.url}: {error}. Is `stanchion serve` running?"
            ) from None
        try:
            answer = json.loads(data)
            if status == 200:
                return answer
            message = answer["error"]["message"]
        except (ValueError, KeyError, TypeError):
            message = f"{self.url} answered {status}. Is that the admin port?"
        if status == 401:
            message = f"{self.url} does not know this token. It must be an approver's."
        raise click.ClickException(printable(message))


def with_admin_api(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options that locate the gateway, and passes the command an `AdminApi` first."""

    @click.option(
        "-c",
        "--config",
        type=click.Path(dir_okay=False, path_type=Path),
        help="The configuration that names the admin port.  [default: stanchion.yaml]",
    )
    @click.option("--url", envvar="STANCHION_URL", show_envvar=True, help="The admin port.")
    @click.option(
        "--token", envvar="STANCHION_TOKEN", show_envvar=True, help="An approver's token."
    )
    @wraps(command)
    def located(config: Path | None, url: str | None, token: str | None, **options: Any) -> None:
        command(_locate(config, url, token), **options)

    return located


def _locate(file: Path | None, url: str | None, token: str | None) -> AdminApi:
    certificate = None
    # A file that was not asked for never lends its token to an address from elsewhere.
    if file is None and url is None and _DEFAULT_FILE.exists():
        file = _DEFAULT_FILE
    if file:
        from stanchion.config.load import load_config

        config = load_config(file, need_environment=False)
        tokens = [approver.token for approver in config.approvers.values() if approver.token]
        if not token and len(tokens) == 1:
            token = tokens[0].get_secret_value()
        if not url:
            tls = config.admin.tls
            url, certificate = config.admin.local_url, tls.cert if tls else None
    if not token or not token.strip().isprintable():
        raise click.UsageError("Say who you are: set STANCHION_TOKEN to an approver's token.")
    if url and not url.startswith(("http://", "https://")):
        raise click.UsageError(f"Write the address in full, as in {_DEFAULT_URL}.")
    return AdminApi(url or _DEFAULT_URL, token.strip(), certificate)
