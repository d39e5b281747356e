"""Other terms on a night's forecasts, with no training."""

from dataclasses import dataclass, replace

import pandas as pd

from forecasting.data.tables import Source, read_table
from forecasting.errors import InputError
from forecasting.inventory.comparison import compare_costs
from forecasting.inventory.position import Inventory
from forecasting.inventory.reading import FIGURES, figures_for_all, read_items
from forecasting.inventory.settings import TermSettings
from forecasting.outlook import Outlook

PUBLISHED, WHAT_IF = "published", "what-if"


@dataclass(frozen=True)
class Scenario:
    champion: str
    orders: pd.DataFrame  # previews, each beside the published quantity
    costs: pd.DataFrame  # the backtest on the published terms and on the new ones
    demand_totals: pd.DataFrame
    notes: list[str]


def what_if(outlook: Outlook, published: Inventory, changes: TermSettings, items: Source | None = None) -> Scenario:
    notes: list[str] = []
    changed = _changed(outlook, published, changes, changes.items if items is None else items, notes)
    _check_reach(outlook, changed)
    if (sampled := len(outlook.rehearsal.items)) < len(outlook.ids):
        notes.append(f"Costs are for a sample of {sampled:,} of the {len(outlook.ids):,} items; orders are for all.")

    plan = outlook.plan(changed)
    before = outlook.plan(published).orders.set_index("unique_id")["order_quantity"]
    plan.orders.insert(2, "published_quantity", plan.orders["unique_id"].map(before))
    costs = pd.concat([_costs(outlook, published, PUBLISHED), _costs(outlook, changed, WHAT_IF)], ignore_index=True)
    return Scenario(outlook.champion, plan.orders, costs, plan.demand_totals, list(dict.fromkeys(notes)))


def _changed(
    outlook: Outlook, published: Inventory, changes: TermSettings, items: Source | None, notes: list[str]
) -> Inventory:
    """A setting replaces every item's own figure, and a cell in `items` replaces that. All else stays as it was."""
    frequency = published.clock.calendar.frequency
    for_all = figures_for_all(changes, frequency, notes)
    own = read_items(outlook.ids, frequency, None if items is None else read_table(items, "items"), notes)
    if unused := [name for name in own if name not in FIGURES]:
        notes.append(f"Item columns not used: {', '.join(unused)}.")
    new = own.reindex(columns=list(FIGURES)).fillna(for_all)
    if new.isna().all(axis=None):
        raise InputError("Nothing is changed: give another cost or term, such as --lead-time or --stockout-cost.")
    # These two default to shares of other terms, and would otherwise move with them.
    terms = published.terms
    given = published.given.assign(holding_cost=terms.holding_cost)
    given["waste_cost"] = given["waste_cost"].mask(terms.perishable, terms.waste_cost)
    # Whichever of a stock-out cost and a fill rate is asked about must have a say in the order.
    given["priced"] = new["stockout_cost"].notna() | (given["priced"] & new["fill_rate"].isna())
    given.update(new)
    return replace(published, given=given, doubt="This is a what-if.")


def _check_reach(outlook: Outlook, changed: Inventory) -> None:
    windows, describe = outlook.rehearsal.windows, changed.clock.calendar.frequency.describe
    reach = min(outlook.forecast.horizon, windows.end - windows.test_start + changed.horizon - changed.terms.cover)
    if changed.horizon > reach:
        raise InputError(
            f"These terms need forecasts for {describe(changed.horizon)}, and the stored ones reach "
            f"{describe(reach)}. Run again with --horizon {changed.horizon} first."
        )


def _costs(outlook: Outlook, inventory: Inventory, scenario: str) -> pd.DataFrame:
    replay = outlook.rehearsal.replay(inventory.terms)
    (costs,) = replay.compare([outlook.rehearsal.policy_before(inventory.terms)], outlook.backtest)
    table = compare_costs({outlook.champion: costs, **replay.references()}, replay.terms)
    table.insert(0, "scenario", scenario)
    return table
