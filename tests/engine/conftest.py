import pytest

from pregel.engine.coordinator import job
from pregel.engine.protocol import Tuning


@pytest.fixture(params=["push", "pull"])
def delivery(request, monkeypatch):
    """Forces every broadcast to go one way."""
    monkeypatch.setattr(job, "TUNING", Tuning(push_share={"push": 2.0, "pull": 0.0}[request.param]))


@pytest.fixture(params=["inline", "ray"])
def engine(request):
    if request.param == "ray":
        request.getfixturevalue("ray_session")
    return request.param
