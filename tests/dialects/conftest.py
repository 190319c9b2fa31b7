import pytest

from support.dialects import APIS


@pytest.fixture(params=APIS)
def api(request):
    return APIS[request.param]
