"""Why an item's quantity is what it is, in words that add up."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from forecasting.inventory.order_table import DELISTED, ORDER, PREVIEW, TARGET_STOCK
from forecasting.inventory.terms import Terms
from forecasting.report.wording import whole_or_not as units


class Supply(NamedTuple):
    """Before the next order arrives."""

    due: float  # of the open orders
    expiring: float  # of those, and of the stock on hand
    arrival: np.datetime64  # of this order, as it was simulated


def explain(order: Any, demand: Any, supply: Supply, terms: Terms, item: int) -> str:
    """From the item's row of the orders, and its total `demand` over lead time + review period."""
    if order.kind == DELISTED:
        return "This item is delisted, so nothing is ordered."
    # Rounded first, so that the sum comes out as it reads.
    decimals = int(order.expected_demand < 10)
    quantity, expected = order.order_quantity, round(order.expected_demand, decimals)
    missed = round(order.expected_shortfall, decimals)
    said = [
        _decision(order),
        f"Expect a demand of {units(expected)} up to {demand.last_day:%Y-%m-%d}, the day before the next order would "
        f"arrive; four times in five it is {units(demand.q10)} to {units(demand.q90)}.",
    ]
    need = expected
    if order.kind != TARGET_STOCK:
        stock = f"You have {units(order.on_hand)} on hand" if order.on_hand >= 0 else f"You owe {units(-order.on_hand)}"
        late = order.on_order - supply.due
        said.append(f"{stock}{f', with {units(supply.due)} on order' * bool(supply.due)}.")
        said += [f"Open orders of {units(late)} come too late to count."] * bool(late > 1e-6)
        need -= order.on_hand + supply.due
        if expiring := round(supply.expiring, decimals):
            said.append(f"About {units(expiring)} of that stock will expire.")
            need += expiring
        if missed and not terms.backorders[item]:
            said.append(f"About {units(missed)} of the demand will be missed before this order can arrive.")
            need -= missed
    said.append(_margin(quantity, need, _rules(terms, item, order.kind != TARGET_STOCK)))
    if not pd.isna(order.risk_after_arrival):
        risk = f"{order.risk_after_arrival:.0%}" if order.risk_after_arrival >= 0.005 else "under 1%"
        said.append(f"From {supply.arrival} until the next order, the chance of running out is {risk}.")
    if order.kind == PREVIEW and order.arrival_date != supply.arrival:
        said.append("These figures leave out the wait for the order day.")
    return " ".join(said)


def _decision(order: Any) -> str:
    amount = units(order.order_quantity) if order.order_quantity else "nothing"
    if order.kind == ORDER:
        return f"Order {amount}. {order.reason}".strip()
    if order.kind == PREVIEW:
        return f"Preview, not to be sent: {amount}. {order.reason}"
    return f"{order.kind.capitalize()}, not an order: {amount}. {order.reason}"


def _margin(quantity: float, need: float, rules: list[str]) -> str:
    because = f", allowing for {' and '.join(rules)}" if rules else ""
    if not quantity:
        left = f"That leaves {units(need)} uncovered, but more stock" if need > 0 else "That covers it, and more"
        return f"{left} would cost more than it saves{because}."
    to_cover = f"That leaves {units(need)} to cover" if need > 0 else "That covers the expected demand"
    if abs(margin := quantity - max(need, 0)) < 0.0005:
        return f"{to_cover}."
    if margin > 0:
        return f"{to_cover}, and {units(margin)} more are a margin against running out{because}."
    return f"{to_cover}, and {units(-margin)} of those would cost more to stock than they are likely to save{because}."


def _rules(terms: Terms, item: int, in_lots: bool) -> list[str]:
    rules = {
        "packs of {:g}": terms.pack_size[item] * in_lots * (terms.pack_size[item] != 1),
        "a minimum order of {:g}": terms.moq[item] * in_lots,
        "a display stock of {:g}": terms.min_stock[item],
        "a target fill rate of {:.1%}": terms.fill_rate[item],
        "its shelf life": terms.perishable[item],
    }
    return [text.format(value) for text, value in rules.items() if value]
