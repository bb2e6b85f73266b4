import pytest

from pregel import PregelClient


@pytest.fixture
def client():
    with PregelClient(engine="inline", partitions=3) as client:
        yield client
