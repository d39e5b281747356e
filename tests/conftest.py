import os

import tasks  # noqa: F401  (switches the services' telemetry off)

# Tests never reach a developer's own servers or home folder.
for name in ("PREFECT_API_URL", "MLFLOW_TRACKING_URI", "NIGHTCAST_HOME"):
    os.environ.pop(name, None)
