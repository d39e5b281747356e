"""Other costs or lead times on the stored forecasts."""

from pathlib import Path

from prefect import flow

from flows.deployed import require_absolute_paths
from forecasting.settings import WhatIf
from tasks.what_if import try_terms


@flow(name="nightcast-what-if", persist_result=False)
def what_if(changes: WhatIf) -> Path:
    """Order and cost on other terms from the latest forecasts. Nothing is trained, and nothing is published."""
    require_absolute_paths(changes)
    return try_terms(changes)
