import os

import pytest

import tasks  # noqa: F401  (switches the services' telemetry off)
from tests.postgres import running_postgres

# Tests never reach a developer's own servers or home folder.
for name in ("PREFECT_API_URL", "MLFLOW_TRACKING_URI", "NIGHTCAST_HOME"):
    os.environ.pop(name, None)


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server
