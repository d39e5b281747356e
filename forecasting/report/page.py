"""report.html: one file that opens with no network."""

from collections.abc import Sequence
from datetime import datetime
from importlib.resources import files
from typing import Any

import numpy as np
import orjson
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from forecasting.contest import Result
from forecasting.night import Night
from forecasting.report import answer, listing, price_wording, wording
from forecasting.report.dossiers import Evidence, Ordering
from forecasting.report.embedding import as_json
from forecasting.report.figures import costs, demand, models, palette
from forecasting.report.figures.parts import Figure

MOST_DOSSIERS, MOST_DOSSIER_BYTES = 500, 4_500_000


def render_report(
    night: Any, name: str, nights: Sequence[dict[str, Any]] = (), figures: dict[str, Figure] | None = None
) -> str:
    """`nights` are the live scores of earlier publications; `figures` those of `overview`, if they are at hand."""
    panel, is_sales = night.problem.whole, isinstance(night, Night)
    items, ordering = np.arange(len(panel)), None
    if is_sales:
        items = pd.Index(panel.ids).get_indexer(listing.by_stake(night.orders)["unique_id"])
        items = items[items >= 0]
        policies = (night.plan.policy, night.problem.windows, night.champions_trial.policy)
        ordering = Ordering(night.problem.inventory, night.orders, night.demand_totals, *policies)
    evidence = Evidence(
        night.champion, panel, night.forecast, night.dates_ahead, night.backtests, night.backtested, ordering
    )
    dossiers = [as_json(dossier) for dossier in evidence.dossiers(items[:MOST_DOSSIERS])]
    dossiers = dossiers[: 1 + int((np.cumsum(list(map(len, dossiers))) < MOST_DOSSIER_BYTES).sum())]
    plots = {**(figures or overview(night)), "live": models.live_accuracy(night, list(nights))}
    rows = listing.order_listing(night.orders) if is_sales else listing.ticker_listing(night)
    return _render(
        "sales.html" if is_sales else "prices.html",
        name,
        evidence,
        {"figures": plots, "listing": rows, "items": list(map(orjson.Fragment, dossiers))},
        night=night,
        problem=night.problem,
        wording=wording if is_sales else price_wording,
        answer=answer,
        suppliers=listing.supplier_totals(night.orders) if is_sales else None,
    )


def render_items(evidence: Evidence, items: np.ndarray, name: str, run: str) -> str:
    return _render("items.html", name, evidence, {"figures": {}, "items": evidence.dossiers(items)}, run=run)


def overview(night: Result[Any]) -> dict[str, Figure]:
    backtests, panel = models.sampled(night.backtests), night.problem.panel
    figures = {
        "error_by_horizon": models.error_by_horizon(backtests, night.champion),
        "calibration": models.calibration_curves(backtests, night.champion),
        "time_line": models.time_line(night),
        "train_loss": models.loss_curves(night, "train_loss"),
        "validation_loss": models.loss_curves(night, "validation_loss"),
        "gradients": models.gradients(night),
    }
    if isinstance(night, Night):
        totals = demand.total_sales(panel)
        figures |= {
            "cost_by_model": costs.cost_by_model(night),
            "service_against_stock": costs.service_against_stock(night),
            "cost_over_time": costs.cost_over_time(night),
            "boxes": demand.boxes(panel, totals),
            "seasonality": demand.seasonality(panel, totals),
        }
    else:
        figures["skill_by_model"] = models.skill_by_model(night)
    return {name: figure for name, figure in figures.items() if figure}


def _render(template: str, name: str, evidence: Evidence, data: dict[str, Any], **context: Any) -> str:
    pages = Environment(
        loader=PackageLoader("forecasting.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    pages.policies |= {"json.dumps_function": as_json, "json.dumps_kwargs": {}}
    made, panel = datetime.now().astimezone(), evidence.panel
    data |= {
        "name": name,
        "made": made.isoformat(timespec="seconds"),
        "champion": evidence.champion,
        "period": panel.frequency.unit,
        "prices": panel.are_prices,
        "lines": {model: palette.line_of(model) for model in palette.LOOKS},
        "colours": {"actual": palette.ACTUAL, "over": palette.OVER, "short": palette.SHORT, "grid": palette.GRID},
    }
    plotly = files("plotly").joinpath("package_data", "plotly.min.js").read_text(encoding="utf-8")
    return pages.get_template(template).render(
        name=name, data=data, made=made, size=len(panel), plotly=plotly, **context
    )
