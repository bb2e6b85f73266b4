import contextlib

import pytest

from pregel import PregelClient
from tests.doors import serving


@pytest.fixture
def client():
    with PregelClient(engine="inline", partitions=3) as client:
        yield client


@pytest.fixture(params=["embedded", "remote"])
def either(request):
    settings = {"engine": "inline", "partitions": 3}
    with contextlib.ExitStack() as stack:
        if request.param == "remote":
            settings = {"url": stack.enter_context(serving(**settings))}
        yield stack.enter_context(PregelClient(**settings))
