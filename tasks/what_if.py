"""Trying other terms."""

from pathlib import Path

from prefect.artifacts import create_table_artifact

from forecasting.report import wording
from forecasting.settings import WhatIf
from forecasting.store.what_if import run_what_if
from tasks.step import announce, step


@step
def try_terms(changes: WhatIf) -> Path:
    scenario, folder = run_what_if(changes)
    rows = wording.scenario_table(scenario).to_dict("records")
    create_table_artifact(rows, key="what-if", description=wording.SCENARIO_HEADING)
    for line in (*scenario.notes, wording.scenario_sentence(scenario), f"Files: {folder}"):
        announce(line)
    return folder
