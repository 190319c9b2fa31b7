"""For the commands that work on stored state, with or without a running gateway."""

from collections.abc import Callable, Coroutine
from functools import wraps
from pathlib import Path
from typing import Any

from stanchion.cli import config_option


def with_config(work: Callable[..., Coroutine[Any, Any, None]]) -> Callable[..., None]:
    """Adds `-c`, and runs the coroutine with the configuration as its first argument."""

    @config_option
    @wraps(work)
    def command(config_path: Path, **options: Any) -> None:
        import asyncio

        from stanchion.config.load import load_config
        from stanchion.state.open import explained

        config = load_config(config_path, need_environment=False)
        with explained(config):
            asyncio.run(work(config, **options))

    return command
