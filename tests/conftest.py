import os

import pytest

import tasks  # noqa: F401  (switches the services' telemetry off)
from forecasting.data.sources import writers
from tests.postgres import running_postgres
from tests.s3 import running_s3
from tests.shop import Shop
from tests.yahoo import running_yahoo

# Tests never reach a developer's own servers or home folder.
for name in ("PREFECT_API_URL", "MLFLOW_TRACKING_URI", "NIGHTCAST_HOME", "AWS_PROFILE"):
    os.environ.pop(name, None)


@pytest.fixture(autouse=True)
def files_are_finished(monkeypatch):
    """A test reads its files as soon as it has written them."""
    monkeypatch.setattr(writers, "QUIET_SECONDS", 0)


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path)


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture
def s3(monkeypatch):
    with running_s3(monkeypatch) as server:
        yield server


@pytest.fixture
def yahoo(monkeypatch, tmp_path_factory):
    with running_yahoo() as server:
        monkeypatch.setenv("NIGHTCAST_YAHOO_URL", server.url)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
