"""The team's own OPA. Each revision gets a namespace there, so several can run side by side."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

from aiohttp import ClientError
from opa_client import AsyncOpaClient
from opa_client import errors as opa_errors
from pyreqwest.exceptions import PyreqwestError

from stanchion.config.policy import PolicySource
from stanchion.config.problems import ConfigError
from stanchion.policy.bundle import Bundle
from stanchion.policy.lint import VERDICTS
from stanchion.upstream.http import new_client

_ROOT = "stanchion_revisions"
_KEPT_REVISIONS = 8
# The client's errors have no base class of their own.
_REFUSED: tuple[type[Exception], ...] = tuple(
    kind for kind in vars(opa_errors).values() if isinstance(kind, type)
)
_PACKAGE = re.compile(r"^([ \t]*package[ \t]+)(\w+)(\S*)", re.MULTILINE)
_STRING_OR_COMMENT = r'(?<!\$)"(?:[^"\\\n]|\\.)*"|(?<!\$)`[^`]*`|#[^\n]*'

# Rules that the team keeps in its OPA count too. Anything but a set is of the wrong shape.
_RESIDENT = """\
{verdict} contains message if {{
    found := data.stanchion.rules.{verdict} with data.stanchion.config as {space}.stanchion.config
    some message in {{true: found, false: [false]}}[is_set(found)]
}}
"""


class RemoteOpa:
    alive = True

    def __init__(self, source: PolicySource, bundle: Bundle) -> None:
        self._url = (source.url or "").rstrip("/")
        self._token = source.token.get_secret_value() if source.token else None
        self._timeout = source.timeout
        self._name = f"r{bundle.revision}"
        self._data = bundle.data
        self._modules = _namespaced(bundle, f"{_ROOT}.{self._name}")
        self._http = new_client(timeout=source.timeout)
        self._upload: asyncio.Task[None] | None = None

    async def start(self) -> None:
        try:
            async with self._client() as client:
                await self._install(client)
                await _remove_old_revisions(client)
        except OSError as error:
            raise ConfigError(f"policy.url: {error}") from None

    async def evaluate(self, body: bytes) -> bytes:
        answer = await self._ask(body)
        if b'"result"' in answer or b'"code"' in answer:
            return answer
        # Undefined: that OPA has restarted, or has dropped this revision.
        if self._upload is None or self._upload.done():
            self._upload = asyncio.create_task(self._reinstall())
        await asyncio.shield(self._upload)
        return await self._ask(body)

    async def healthy(self) -> bool:
        try:
            return b'"result"' in await self.evaluate(b'{"input": {}}')
        except OSError:
            return False

    async def close(self) -> None:
        """The revision stays there, as other replicas may still use it."""
        if self._upload:
            self._upload.cancel()
        await self._http.close()

    async def _ask(self, body: bytes) -> bytes:
        path = f"/v1/data/{_ROOT}/{self._name}/entry/decision?strict-builtin-errors=true"
        request = self._http.post(self._url + path).header("content-type", "application/json")
        if self._token:
            request = request.bearer_auth(self._token)
        try:
            response = await request.body_bytes(body).build().send()
            return bytes(await response.bytes())
        except PyreqwestError as error:
            raise ConnectionError(type(error).__name__) from None

    async def _reinstall(self) -> None:
        with suppress(OSError):
            async with self._client() as client:
                await self._install(client)

    async def _install(self, client: AsyncOpaClient) -> None:
        await client.update_or_create_data({"at": time.time()}, f"{_ROOT}/uploaded/{self._name}")
        await client.update_or_create_data(self._data, f"{_ROOT}/{self._name}")

        async def put(name: str) -> None:
            identifier = f"{_ROOT}/{self._name}/{name}"
            await client.update_policy_from_string(self._modules[name], identifier, False)

        await _in_working_order(list(self._modules), put)

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[AsyncOpaClient]:
        address = urlsplit(self._url)
        secure = address.scheme == "https"
        host = address.netloc.removesuffix(f":{address.port}")
        port = address.port or (443 if secure else 80)
        options = {"ssl": secure, "token": self._token, "timeout": self._timeout, "retries": 0}
        try:
            async with AsyncOpaClient(host, port, **options) as client:
                yield client
        except (ClientError, TimeoutError):
            fix = "Check the address, and that OPA runs there."
            raise ConnectionError(f"{self._url} does not answer as OPA does. {fix}") from None
        except _REFUSED as error:
            fix = f"Check policy.token, and that no bundle there owns the root {_ROOT}."
            raise ConnectionError(f"{self._url} refused the policy: {error}. {fix}") from None


def _namespaced(bundle: Bundle, namespace: str) -> dict[str, str]:
    """The modules, moved with their references, and an entry point that needs all of them."""
    space = f"data.{namespace}"
    packages = [match[2] for m in bundle.modules if (match := _PACKAGE.search(m.text))]
    roots = "|".join(map(re.escape, {*packages, *bundle.data}))
    reference = re.compile(
        rf'{_STRING_OR_COMMENT}|(?<![\w.])data(?=\.(?:{roots})\b|\[\s*["`](?:{roots})["`])'
    )
    texts = [
        reference.sub(lambda match: space if match[0] == "data" else match[0], module.text)
        for module in bundle.modules
    ]
    resident = [_RESIDENT.format(verdict=verdict, space=space) for verdict in VERDICTS]
    texts.append("\n".join(["package stanchion.rules", *resident]))
    modules: dict[str, str] = {}
    conditions = [f"{space}.stanchion.config.version"]
    for index, text in enumerate(texts):
        # OPA may restart in the middle of an upload, and half a policy must not decide.
        marker = f"_uploaded_{index}"
        package = "".join(next(_PACKAGE.finditer(text)).groups()[1:])
        conditions.append(f"{space}.{package}.{marker}")
        moved = _PACKAGE.sub(rf"\1{namespace}.\2\3", text, count=1)
        modules[f"{index}.rego"] = f"{moved}\n{marker} := true\n"
    body = "\n".join(conditions)
    entry = (
        f"package {namespace}.entry\ndecision := {space}.stanchion.main.decision if {{\n{body}\n}}"
    )
    return modules | {"entry.rego": entry}


async def _in_working_order(names: list[str], change: Callable[[str], Awaitable[Any]]) -> None:
    """OPA compiles after each change, so it refuses one that leaves a function undefined."""
    while names:
        failed: dict[str, Exception] = {}
        for name in names:
            try:
                await change(name)
            except _REFUSED as error:
                failed[name] = error
        if len(failed) == len(names):
            raise next(iter(failed.values()))
        names = list(failed)


async def _remove_old_revisions(client: AsyncOpaClient) -> None:
    """A gateway that still uses one of them uploads it again."""
    uploaded = (await client.get_data(f"{_ROOT}/uploaded"))["result"]
    for name in sorted(uploaded, key=lambda name: uploaded[name]["at"])[:-_KEPT_REVISIONS]:
        policies = [p for p in await client.get_policies_list() if p.startswith(f"{_ROOT}/{name}/")]
        with suppress(*_REFUSED):  # another replica is removing it too
            await _in_working_order(policies, client.delete_policy)
            await client.delete_data(f"{_ROOT}/{name}")
            await client.delete_data(f"{_ROOT}/uploaded/{name}")
