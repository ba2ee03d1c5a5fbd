import pytest

from tests.models.routes import Client, Gateway


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("TEST_KEY", "test-key\n")
    monkeypatch.setenv("PLASTICITY_RETRY_SECONDS", "10")
    monkeypatch.setattr("plasticity.models.throttle.FIRST_WAIT_SECONDS", 0.01)


@pytest.fixture(params=[Client, Gateway])
def route(request, tmp_path):
    """Each test that takes this holds for our own clients and for the gateway alike."""
    return request.param(tmp_path)
