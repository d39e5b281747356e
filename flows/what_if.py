"""Other costs or lead times on the stored forecasts."""

from pathlib import Path

from flows.deployed import nightcast_flow, require_absolute_paths
from forecasting.settings import WhatIf
from tasks.what_if import try_terms


@nightcast_flow("nightcast-what-if")
def what_if(changes: WhatIf) -> Path:
    """Order and cost on other terms from the latest forecasts. Nothing is trained, and nothing is published."""
    require_absolute_paths(changes)
    return try_terms(changes)
