"""What the terminal, the report and the workbook all say."""

import math
from typing import Any

import pandas as pd

from forecasting.contest import Result
from forecasting.inventory.order_table import (
    DELISTED,
    HELD,
    NO_SALES,
    ORDER,
    PREVIEW,
    TARGET_STOCK,
    TOP_UP,
    deciding_reasons,
)
from forecasting.inventory.replay import PERFECT_FORESIGHT, USUAL_PRACTICE
from forecasting.models.ensemble import Ensemble
from forecasting.night import Night
from forecasting.what_if import Scenario

MOST_HELD_NAMED = 3
SCENARIO_HEADING = "Inventory cost in the backtest, on the published terms and the new ones"
TARGET_STOCK_WARNING = (
    "On-hand stock or lead time was not given. The column target_stock is what to have on hand and on order, together."
)


def cost_heading(night: Night) -> str:
    first, last = night.problem.splits()["test"]
    return f"Inventory cost{' at default costs' if night.problem.inventory.default_costs else ''}, {first} to {last}"


def ranked_costs(night: Night) -> pd.DataFrame:
    """The models, cheapest first, then the references."""
    rows = night.costs.merge(night.metrics, "left")
    return pd.concat([rows[~rows["reference"]].sort_values("total_cost", kind="stable"), rows[rows["reference"]]])


def cost_table(night: Night) -> pd.DataFrame:
    rows = ranked_costs(night)
    table = _cost_columns(rows).assign(WQL=shown(rows["wql"], "{:.4f}").mask(rows["reference"], ""))
    return table.assign(Model=[titled(name, night.champion) for name in rows["model"]])


def scenario_table(scenario: Scenario) -> pd.DataFrame:
    rows = scenario.costs.sort_values("model", key=lambda models: pd.Series(models.factorize()[0]), kind="stable")
    return pd.concat([rows["scenario"].rename("Terms"), _cost_columns(rows)], axis=1)


def _cost_columns(rows: pd.DataFrame) -> pd.DataFrame:
    money = money_format(rows["total_cost"].max())
    return pd.DataFrame(
        {
            "Model": rows["model"].map(model_label),
            "Holding": shown(rows["holding_cost"], money),
            "Stock-out": shown(rows["stockout_cost"], money),
            **({"Waste": shown(rows["waste_cost"], money)} if rows["waste_cost"].any() else {}),
            "Total": shown(rows["total_cost"], money),
            "Fill rate": shown(rows["fill_rate"], "{:.1%}"),
            "Stock": shown(rows["average_stock"], "{:,.0f}" if rows["average_stock"].max() >= 100 else "{:.1f}"),
        }
    )


def model_label(name: str) -> str:
    return name.replace("_", " ") if name in (USUAL_PRACTICE, PERFECT_FORESIGHT) else name


def titled(name: str, champion: str) -> str:
    return model_label(name) + " (champion)" * (name == champion)


def saving_sentence(night: Night) -> str:
    costs = night.costs.set_index("model")
    usual = costs["total_cost"][USUAL_PRACTICE]
    saving, low, high = (costs[column][night.champion] for column in ("saving", "saving_low", "saving_high"))
    money = money_format(usual).format
    sentence = f"Its orders cost {money(abs(saving))} {'less' if saving >= 0 else 'more'} than usual practice"
    served, usually = costs["fill_rate"][[night.champion, USUAL_PRACTICE]]
    sentence += f" ({abs(saving) / usual:.0%})" if usual else ""
    sentence += f", at a fill rate of {served:.1%} against {usually:.1%}."
    if math.isnan(low):
        return f"{sentence} The backtest is too short to say how sure that is."
    doubt = ", so the difference may be chance" if low < 0 < high else ""
    return f"{sentence} With 95% confidence the saving is {money(low)} to {money(high)}{doubt}."


def accuracy_table(night: Night) -> pd.DataFrame:
    """As text, most accurate first."""
    rows = night.metrics.sort_values("wql", kind="stable")
    return pd.DataFrame(
        {
            "Model": [titled(name, night.champion) for name in rows["model"]],
            "WQL": shown(rows["wql"], "{:.4f}"),
            "MSE": shown(rows["mse"], "{:,.2f}"),
            "MAE": shown(rows["mae"], "{:,.3f}"),
            "MASE": shown(rows["mase"], "{:.3f}"),
            "Bias": shown(rows["bias"], "{:+.1%}"),
            "In 80% band": shown(rows["coverage_80"], "{:.1%}"),
            "Fit, seconds": shown(rows["fit_seconds"], "{:.1f}"),
        }
    )


def plain_accuracy_table(night: Night) -> pd.DataFrame:
    table = accuracy_table(night).assign(Error=shown(night.metrics["wql"], "{:.1%}"))
    return table[["Model", "Error", "Bias", "In 80% band"]]


def supplier_table(totals: pd.DataFrame) -> pd.DataFrame:
    unpriced = totals["unpriced"].map(lambda lines: f", and {count_of(lines, 'line')} with no price" * bool(lines))
    value = shown(totals["value"], "{:,.2f}")
    return pd.DataFrame(
        {
            "Supplier": totals["supplier"].replace("", "No supplier"),
            "Items to order": shown(totals["lines"], "{:,.0f}"),
            "Units": totals["units"].map(whole_or_not),
            **(
                {"Value": value.mask(totals["value"].notna(), value + unpriced)}
                if totals["value"].notna().any()
                else {}
            ),
            "Running out": shown(totals["urgent"], "{:,.0f}"),
            "At stake": shown(totals["at_stake"], "{:,.2f}"),
        }
    )


def champion_sentence(night: Night) -> str:
    sentences = [f"The champion is {night.champion}: {night.reason}."]
    if isinstance(night.model, Ensemble):
        weights = sorted(night.model.weights.items(), key=lambda item: -item[1])
        sentences.append(f"It blends {', '.join(f'{name} ({weight:.0%})' for name, weight in weights)}.")
    return " ".join(sentences)


def failure_sentences(night: Result[Any]) -> list[str]:
    return [f"{name} failed and is left out: {why}." for name, why in night.failures.items()]


def terms_sentence(night: Night) -> str:
    terms, frequency = night.problem.resolved_terms(), night.problem.panel.frequency
    lead_time, review_period = (
        frequency.describe(terms[key]) if isinstance(terms[key], int) else terms[key]
        for key in ("lead_time", "review_period")
    )
    return f"Lead time: {lead_time}. Review period: {review_period}."


def orders_sentence(night: Night) -> str:
    orders, sentences = night.orders, []
    if len(real := orders[orders["kind"] == ORDER]):
        sentences.append(f"Order {_amount(real, real['order_quantity'])}, on {real['order_date'].iloc[0]:%Y-%m-%d}.")
    previews = orders[orders["kind"] == PREVIEW]
    for reason, rows in previews.groupby(deciding_reasons(previews)):
        sentences.append(f"Preview only, not to be sent: {_amount(rows, rows['order_quantity'])}. {reason}")
    sentences += held_sentences(orders)
    if assumed := orders["kind"].isin([TARGET_STOCK, TOP_UP]).sum():
        sentences.append(
            f"The order files give target stock, not an order, for {count_of(assumed, 'item')}. {TARGET_STOCK_WARNING}"
        )
    flags = {"Likely to run out before the order arrives": orders["urgent"], "Overstocked": orders["overstocked"]}
    flags |= {
        "Flagged, with a note in the reason": orders["flagged"],
        "Listed with no sales": orders["kind"] == NO_SALES,
    }
    sentences += [f"{flag}: {count_of(marked.sum(), 'item')}." for flag, marked in flags.items() if marked.any()]
    return " ".join(sentences) or "Every item is delisted, so there is nothing to order."


def held_sentences(orders: pd.DataFrame) -> list[str]:
    held = orders[orders["kind"] == HELD].sort_values("at_stake", ascending=False)
    lines = [
        f"Held for review, not to be sent: {whole_or_not(row.order_quantity)} of {row.unique_id!r}. {row.reason}"
        for row in held[:MOST_HELD_NAMED].itertuples()
    ]
    more = len(held) - len(lines)
    return lines + [f"Also held: {count_of(more, 'item')}, listed in orders.xlsx."] * bool(more)


def scenario_sentence(scenario: Scenario) -> str:
    orders, sentences = scenario.orders[~scenario.orders["kind"].isin([DELISTED, NO_SALES])], []
    for is_target, rows in orders.groupby(orders["kind"] == TARGET_STOCK):
        new, old = (_amount(rows, rows[column]) for column in ("order_quantity", "published_quantity"))
        sentences.append(f"The {'target stock' if is_target else 'order'} would be {new}. As published it is {old}.")
    return " ".join(sentences)


def _amount(rows: pd.DataFrame, quantity: pd.Series) -> str:
    some = "" if (quantity > 0).all() else f"{(quantity > 0).sum():,} of "
    amount = f"{whole_or_not(quantity.sum())} units of {some}{count_of(len(rows), 'item')}"
    if "unit_cost" not in rows or rows["unit_cost"].isna().all():
        return amount
    priced = "at least " if rows["unit_cost"][quantity > 0].isna().any() else ""
    return f"{amount}, worth {priced}{(quantity * rows['unit_cost']).round(2).sum():,.2f}"


def count_of(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def whole_or_not(units: float) -> str:
    return f"{units:,.0f}" if abs(units) >= 1_000 else f"{units:.3f}".rstrip("0").rstrip(".")


def money_format(largest: float) -> str:
    return "{:,.0f}" if largest >= 10_000 else "{:,.2f}"


def shown(values: pd.Series, pattern: str) -> pd.Series:
    return values.map(pattern.format).where(values.notna(), "n/a")
