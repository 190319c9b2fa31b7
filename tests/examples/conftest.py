from importlib import import_module

import pytest


@pytest.fixture(scope="module")
def stage(request):
    """The gateway of the example that the test module is named after."""
    name = request.path.stem.removeprefix("test_")
    with import_module(f"examples.{name}.scenes").Stage() as running:
        yield running
