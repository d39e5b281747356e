"""A what-if on a data set's latest publication. Its results are kept apart from the published orders."""

from pathlib import Path

import pandas as pd

from forecasting.errors import InputError
from forecasting.report.workbook import write_workbook
from forecasting.settings import WhatIf
from forecasting.store.dataset import existing_dataset
from forecasting.store.outlook import read_outlook
from forecasting.store.records import read_record
from forecasting.store.tables import write_tables
from forecasting.store.versions import new_version, write_json
from forecasting.what_if import Scenario, what_if

WHAT_IF_FORMAT = 1


def run_what_if(changes: WhatIf) -> tuple[Scenario, Path]:
    dataset = existing_dataset(changes, "published")
    name, publication = dataset.name, dataset.published.latest.resolve()
    if (read_record(dataset.published, publication.name) or {}).get("kind") == "prices":
        raise InputError(f"{name} holds prices, which have no orders for a what-if.")
    outlook, inventory = read_outlook(publication)
    scenario = what_if(outlook, inventory, pd.read_parquet(publication / "orders.parquet"), changes)
    versions, version = dataset.what_ifs, new_version()
    with versions.write(version) as folder:
        write_tables(folder, orders=scenario.orders, demand_totals=scenario.demand_totals)
        write_workbook(folder / "orders.xlsx", scenario.orders, name)
        scenario.costs.to_csv(folder / "costs.csv", index=False)
        record = {"format_version": WHAT_IF_FORMAT, "name": name, "run": publication.name, "notes": scenario.notes}
        write_json(folder / "what-if.json", {**record, "changes": changes.model_dump(mode="json", exclude_none=True)})
    return scenario, versions.root / version
