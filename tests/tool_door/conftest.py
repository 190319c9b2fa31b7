import httpx2
import pytest

from support.tool_door import Desk
from support.tools import ToolService


@pytest.fixture(scope="module")
def service():
    with ToolService() as running:
        yield running


@pytest.fixture
async def http():
    async with httpx2.AsyncClient(timeout=30, verify=False) as client:
        yield client


@pytest.fixture
def desk(gateway, http):
    """Each module defines its own `gateway`."""
    return Desk(gateway, http)
