"""Other terms on a night's forecasts, with no training."""

from dataclasses import dataclass, replace

import pandas as pd

from forecasting.data.reading.companions import keyed_by_item, with_item_terms
from forecasting.data.reading.ids import named
from forecasting.data.sources.opening import Source, open_table
from forecasting.errors import InputError
from forecasting.inventory.comparison import compare_costs
from forecasting.inventory.position import Inventory
from forecasting.inventory.reading import FIGURES, checked, figures_for_all, read_items
from forecasting.inventory.replay import Replay
from forecasting.inventory.settings import TermSettings
from forecasting.inventory.terms import Terms
from forecasting.outlook import Outlook

PUBLISHED, WHAT_IF = "published", "what-if"


@dataclass(frozen=True)
class Scenario:
    champion: str
    orders: pd.DataFrame  # previews, each beside the published quantity
    costs: pd.DataFrame  # the backtest on the published terms and on the new ones
    demand_totals: pd.DataFrame
    notes: list[str]


def what_if(
    outlook: Outlook, published: Inventory, orders: pd.DataFrame, changes: TermSettings, items: Source | None = None
) -> Scenario:
    """`orders` are the published ones."""
    notes: list[str] = []
    changed = _changed(outlook, published, changes, changes.items if items is None else items, notes)
    _check_reach(outlook, changed)
    if (sampled := len(outlook.rehearsal.items)) < len(outlook.ids):
        notes.append(f"Costs are for a sample of {sampled:,} of the {len(outlook.ids):,} items; orders are for all.")

    plan = outlook.plan(changed)
    before = orders.set_index("unique_id")["order_quantity"]
    plan.orders.insert(2, "published_quantity", plan.orders["unique_id"].map(before))
    replays = {PUBLISHED: outlook.rehearsal.replay(published.terms), WHAT_IF: outlook.rehearsal.replay(changed.terms)}
    # Costs start with an item's first delivery. Over fewer periods, a slower supplier would look cheaper.
    both = replays[PUBLISHED].counted & replays[WHAT_IF].counted
    if (both != replays[PUBLISHED].counted).any():
        notes.append("Both are costed over the same periods, which are fewer than in the published table.")
    for replay in replays.values():
        replay.counted = both
    parts = [
        _costs(outlook, replays[name], own.terms, name) for name, own in ((PUBLISHED, published), (WHAT_IF, changed))
    ]
    costs = pd.concat(parts, ignore_index=True)
    return Scenario(outlook.champion, plan.orders, costs, plan.demand_totals, list(dict.fromkeys(notes)))


def _changed(
    outlook: Outlook, published: Inventory, changes: TermSettings, items: Source | None, notes: list[str]
) -> Inventory:
    """A setting replaces every item's own figure, and a cell in `items` replaces that. All else stays as it was."""
    frequency = published.clock.calendar.frequency
    for_all = figures_for_all(changes, frequency, notes)
    table = None
    if items is not None:
        table = keyed_by_item(with_item_terms(open_table(items, "items"), frequency.unit), outlook.ids)
        notes += table.notes
    listed = read_items(outlook.ids, frequency, table, notes)
    own = listed.known.reindex(range(len(outlook.ids)))
    if len(listed.unknown):
        notes.append(f"Items that are not in the sales, passed over: {named(listed.unknown.index.to_numpy(object))}.")
    if unused := [name for name in own if name not in FIGURES]:
        notes.append(f"Item columns not used: {', '.join(unused)}.")
    new = own.reindex(columns=list(FIGURES)).fillna(for_all)
    if new.isna().all(axis=None):
        raise InputError("Nothing is changed: give another cost or term, such as --lead-time or --stockout-cost.")
    given = published.given.copy()
    given.update(new)
    changed = checked(replace(published, given=given, doubt="This is a what-if."), outlook.ids, listed.faults, notes)
    if (new["fill_rate"].notna() & changed.terms.priced).any():
        notes.append("Where there is a stock-out cost, the fill rate is a floor and cannot lower the order.")
    return changed


def _check_reach(outlook: Outlook, changed: Inventory) -> None:
    windows, describe = outlook.rehearsal.windows, changed.clock.calendar.frequency.describe
    reach = min(outlook.forecast.horizon, windows.end - windows.test_start + changed.horizon - changed.terms.cover)
    if changed.horizon > reach:
        raise InputError(
            f"These terms need forecasts for {describe(changed.horizon)}, and the stored ones reach "
            f"{describe(reach)}. Run again with --horizon {changed.horizon} first."
        )


def _costs(outlook: Outlook, replay: Replay, terms: Terms, scenario: str) -> pd.DataFrame:
    costs = replay.costs(replay.ledger(replay.following(outlook.rehearsal.policy_before(terms), outlook.backtest)))
    table = compare_costs({outlook.champion: costs, **replay.references()}, replay.terms)
    table.insert(0, "scenario", scenario)
    return table
