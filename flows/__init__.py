"""Prefect flows, and the ways to start them."""

import tasks  # noqa: F401  (switches the services' telemetry off before anything imports them)
