from types import SimpleNamespace

import pytest

from stanchion.config.root import Config, Detectors
from stanchion.dialects.chat import CHAT
from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.history import History
from stanchion.pipeline.identity import Identities
from stanchion.pipeline.intake import Intake
from stanchion.pipeline.review.filters import Filters
from stanchion.pipeline.scanner import Scanner
from stanchion.pipeline.sessions import Session
from stanchion.pipeline.transcript import Transcript
from stanchion.state.keys import Keys


@pytest.fixture(scope="package")
def screen():
    """Runs the input guards on some user turns, with the real detectors and no I/O."""
    agent = {
        "key": "k",
        "output": {"forbidden": ["no way"], "forbidden_patterns": [r"\$\d+(\.\d+)?"]},
    }
    config, keys = Config(agents={"a": agent}), Keys.generate()
    scanner = Scanner(Detectors(), keys.digest(b"content"))
    revision = SimpleNamespace(id="r", config=config, scanner=scanner, pii=scanner.pii)
    profile = Identities(config, scanner.pii.types).profiles["a"]

    async def run(texts, system=""):
        exchange = Exchange(SimpleNamespace(current=revision, keys=keys), "model", "test", {})
        exchange.become(profile)
        messages = [{"role": "system", "content": system}]
        messages += [{"role": "user", "content": text} for text in texts]
        request, session = CHAT.request({"model": "m", "messages": messages}), Session("a", "", "s")
        history = History(exchange, request)
        intake = Intake(exchange, session, history)
        await intake.run()
        transcript = Transcript(exchange, session, history)
        masked = [message["content"] for message in request.body["messages"][1:]]
        return masked, Filters(intake.screening, transcript, request)

    return run
