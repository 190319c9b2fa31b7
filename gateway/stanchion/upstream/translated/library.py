"""LiteLLM, kept quiet and on a thread of its own.

It imports more of itself, counts tokens and refreshes credentials in the middle of a call. On the
gateway's event loop each of those would stop every other request.
"""

import asyncio
import functools
import logging
import os
import threading
import warnings
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, NamedTuple, NoReturn

_ENVIRONMENT = {
    "LITELLM_MODE": "PRODUCTION",  # or it reads a .env file into our environment
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",  # these two are downloaded otherwise
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "MAX_IMAGE_URL_DOWNLOAD_SIZE_MB": "0",  # it would fetch any URL that a caller names
    "DEFAULT_MAX_RETRIES": "0",
}
NO_DOWNLOADS = "URL download is disabled"  # as LiteLLM words it
_LOGGERS = ("LiteLLM", "LiteLLM Proxy", "LiteLLM Router")


class Library(NamedTuple):
    litellm: Any
    loop: asyncio.AbstractEventLoop

    def start(self, work: Coroutine[Any, Any, None]) -> Future[None]:
        return asyncio.run_coroutine_threadsafe(work, self.loop)


async def load() -> Library:
    return await asyncio.shield(asyncio.wrap_future(_loading()))


@functools.cache
def _loading() -> Future[Library]:
    os.environ.update(_ENVIRONMENT)
    loop = asyncio.SelectorEventLoop()
    # The failures of its background tasks quote requests.
    loop.set_exception_handler(lambda *_: None)
    threading.Thread(target=loop.run_forever, name="litellm", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(_import(), loop)


async def _import() -> Library:
    for name in _LOGGERS:
        logging.getLogger(name).addFilter(lambda _: False)
    warnings.filterwarnings("ignore", message="Pydantic serializer warnings")  # they quote replies
    import litellm
    from litellm.litellm_core_utils import url_utils

    # Bedrock's images are fetched whatever the size limit says, but every fetch asks this first.
    url_utils.validate_url = _refuse_download
    settings = {
        "suppress_debug_info": True,
        "turn_off_message_logging": True,
        "disable_streaming_logging": True,
        "disable_hf_tokenizer_download": True,
    }
    for name, value in settings.items():
        setattr(litellm, name, value)
    # Half of it is imported by the first call.
    greeting = [{"role": "user", "content": "Hello"}]
    await litellm.acompletion("openai/gpt-4o", greeting, mock_response="Hello")
    return Library(litellm, asyncio.get_running_loop())


def _refuse_download(url: str) -> NoReturn:
    raise ValueError(NO_DOWNLOADS)
