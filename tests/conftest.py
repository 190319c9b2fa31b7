import pytest

from support.model import ModelServer


@pytest.fixture(scope="module")
def model_server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def model(model_server):
    model_server.reset()
    return model_server
