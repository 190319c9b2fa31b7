"""The host that a URL leads to."""

import re
from urllib.parse import urlsplit

from ada_url import URL

from stanchion.policy.parsers.parsed import UnreadableError

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:(?!\d+(?:[/?#]|$))")


def host_of(url: str) -> str:
    """In lower case and punycode. Browsers and HTTP clients must read it alike."""
    if not _SCHEME.match(url):
        url = f"https://{url}"
    try:
        browser = URL(url)
        client = urlsplit(url)
        written = client.netloc.rpartition("@")[2]
        alike = (
            not re.search(r"[\\\s%]|@.*@", client.netloc)
            and not re.search(r"[\t\r\n]", url)
            and URL(f"{client.scheme}://{written}/").host == browser.host
        )
    except ValueError:
        raise UnreadableError("it is not a URL") from None
    if browser.protocol not in ("http:", "https:", "ws:", "wss:"):
        raise UnreadableError("it is not a web address")
    if not alike:
        raise UnreadableError("programs disagree about this URL's host")
    return browser.hostname.removesuffix(".")
