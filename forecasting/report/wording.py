"""What the terminal, the report and the workbook all say."""

import pandas as pd

from forecasting.models.ensemble import Ensemble
from forecasting.night import Night

TARGET_STOCK_WARNING = (
    "On-hand stock or lead time was not given. The column target_stock is what to have on hand and on order, together."
)


def cost_heading(night: Night) -> str:
    first, last = night.problem.splits()["test"]
    return f"Inventory cost{' at default costs' if night.problem.inventory.default_costs else ''}, {first} to {last}"


def cost_table(night: Night) -> pd.DataFrame:
    """As text, cheapest first."""
    rows = night.costs.merge(night.metrics).sort_values("total_cost", kind="stable")
    money = "{:,.0f}".format if rows["total_cost"].max() >= 10_000 else "{:,.2f}".format
    return pd.DataFrame(
        {
            "Model": rows["model"] + rows["champion"].map({True: " (champion)", False: ""}),
            "Holding": rows["holding_cost"].map(money),
            "Stock-out": rows["stockout_cost"].map(money),
            "Total": rows["total_cost"].map(money),
            "Fill rate": _shown(rows["fill_rate"], "{:.1%}"),
            "WQL": _shown(rows["wql"], "{:.4f}"),
        }
    )


def accuracy_table(night: Night) -> pd.DataFrame:
    """As text, most accurate first."""
    rows = night.metrics.sort_values("wql", kind="stable")
    return pd.DataFrame(
        {
            "Model": rows["model"],
            "WQL": _shown(rows["wql"], "{:.4f}"),
            "MSE": _shown(rows["mse"], "{:,.2f}"),
            "MAE": _shown(rows["mae"], "{:,.3f}"),
            "MASE": _shown(rows["mase"], "{:.3f}"),
            "Bias": _shown(rows["bias"], "{:+.1%}"),
            "In 80% band": _shown(rows["coverage_80"], "{:.1%}"),
            "Fit, seconds": _shown(rows["fit_seconds"], "{:.1f}"),
        }
    )


def champion_sentence(night: Night) -> str:
    sentences = [f"The champion is {night.champion}: {night.reason}."]
    if isinstance(night.model, Ensemble):
        weights = sorted(night.model.weights.items(), key=lambda item: -item[1])
        sentences.append(f"It blends {', '.join(f'{name} ({weight:.0%})' for name, weight in weights)}.")
    sentences += [f"{name} failed and is left out: {why}." for name, why in night.failures.items()]
    return " ".join(sentences)


def terms_sentence(night: Night) -> str:
    terms, frequency = night.problem.resolved_terms(), night.problem.panel.frequency
    lead_time, review_period = (
        frequency.describe(terms[key]) if isinstance(terms[key], int) else terms[key]
        for key in ("lead_time", "review_period")
    )
    return f"Lead time: {lead_time}. Review period: {review_period}."


def orders_sentence(night: Night) -> str:
    orders = night.orders
    real = orders[~orders["assumed"]]
    sentences = []
    if len(real):
        quantity = real["order_quantity"]
        sentences.append(
            f"Order {quantity.sum():,.0f} units of {(quantity > 0).sum():,} of {len(real):,} items, "
            f"on {real['order_date'].iloc[0]:%Y-%m-%d}."
        )
    if assumed := len(orders) - len(real):
        items = f"{assumed:,} item{'' if assumed == 1 else 's'}"
        sentences.append(f"The order files give target stock, not an order, for {items}. {TARGET_STOCK_WARNING}")
    return " ".join(sentences)


def _shown(values: pd.Series, pattern: str) -> pd.Series:
    return values.map(pattern.format).where(values.notna(), "n/a")
