"""What a running gateway is made of."""

import asyncio
import time
from collections.abc import Callable

from stanchion.actions.book import Actions
from stanchion.config.root import Config
from stanchion.core.beginnings import Beginnings
from stanchion.core.cache import Recent
from stanchion.detect.injection import InjectionDetector
from stanchion.detect.pii import PiiDetector
from stanchion.pipeline.identity import Identities
from stanchion.pipeline.scanner import Scanner
from stanchion.pipeline.sessions import Sessions
from stanchion.pipeline.settled import Settled
from stanchion.policy.engine import Policy
from stanchion.policy.facts import ToolFacts
from stanchion.record.recorder import Recorder
from stanchion.state.keys import Keys
from stanchion.state.store import Store
from stanchion.upstream.routes import Routes


class Revision:
    """One configuration with its policy. A request keeps the revision that it started with."""

    def __init__(self, config: Config, policy: Policy, scanner: Scanner) -> None:
        self.id = policy.revision
        self.config = config
        self.policy = policy
        self.scanner = scanner
        self.pii: PiiDetector = scanner.pii
        self.injection: InjectionDetector = scanner.injection
        self.identities = Identities(config, scanner.pii.types)
        self.routes = Routes(config, scanner.blanked)
        self.histories: Beginnings[Settled] = Beginnings(config.detectors.histories)
        self.clean_tools: Recent[bytes, tuple[tuple[ToolFacts, ...], tuple[str, ...]]]
        self.clean_tools = Recent(4 << 20)
        self.loaded = time.time()
        self.requests = 0

    async def retire(self) -> None:
        try:
            while self.requests:
                await asyncio.sleep(0.2)
        finally:
            await self.policy.close()


class Gateway:
    def __init__(
        self, revision: Revision, store: Store, keys: Keys, recorder: Recorder, actions: Actions
    ) -> None:
        self.current = revision
        self.reload_error: str | None = None
        self.store = store
        self.keys = keys
        self.recorder = recorder
        self.actions = actions
        self.sessions = Sessions(store, keys)
        self.requests = 0
        self.exports_content = False  # excerpts leave in traces
        self._listeners: list[Callable[[Revision], None]] = []

    def on_reload(self, listener: Callable[[Revision], None]) -> None:
        self._listeners.append(listener)

    def switch_to(self, revision: Revision) -> None:
        self.current, self.reload_error = revision, None
        for listener in self._listeners:
            listener(revision)
