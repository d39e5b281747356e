"""The files of one night."""

import platform
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from forecasting.contest import Result
from forecasting.night import Night
from forecasting.prices.night import PriceNight
from forecasting.report.figures.pictures import picture
from forecasting.report.page import overview, render_report
from forecasting.report.workbook import write_workbook
from forecasting.stopwatch import Stopwatch
from forecasting.store.outlook import write_outlook
from forecasting.store.records import PUBLICATION_FORMAT
from forecasting.store.tables import write_tables
from forecasting.store.versions import write_json

LARGE_TABLES = ("forecast_totals", "demand_totals", "orders", "item_costs")
SMALL_TABLES = ("costs", "service_curve")
FIGURES = "figures"
MAIN_FIGURES = {"cost_by_model", "service_against_stock", "cost_over_time", "skill_by_model"}
MAIN_FIGURES |= {"error_by_horizon", "calibration"}
PACKAGES = ("nightcast", "torch", "lightgbm", "numpy", "pandas", "pyarrow", "prefect", "mlflow")


def write_publication(
    folder: Path,
    night: Result[Any],
    name: str,
    provenance: dict[str, Any],
    nights: Sequence[dict[str, Any]] = (),
    stopwatch: Stopwatch | None = None,
) -> None:
    """`provenance` goes into run.json: the ids under which this run is known elsewhere.

    `nights` are the live scores of earlier publications.
    """
    problem, stopwatch = night.problem, Stopwatch(stopwatch or {})
    with stopwatch.timing("tables"):
        write_tables(folder, forecasts=night.forecasts)
        night.metrics.to_csv(folder / "metrics.csv", index=False)
        ordered = _write_orders(folder, night, name) if isinstance(night, Night) else {}
    with stopwatch.timing("report"):
        _write_report(folder, night, name, nights)
    (folder / "summary.txt").write_text("\n".join([*problem.heading, *night.notes]) + "\n", encoding="utf-8")
    night.model.save(folder / "model")
    if problem.settings.write_lagged:
        problem.lagged_table().to_parquet(folder / "lagged.parquet", index=False)
    record = {
        "format_version": PUBLICATION_FORMAT,
        "name": name,
        "kind": "prices" if problem.panel.are_prices else "sales",
        **provenance,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "champion": night.champion,
        "champion_reason": night.reason,
        **(_of_prices(night) if isinstance(night, PriceNight) else {}),
        "data_fingerprint": problem.fingerprint,
        "settings": problem.settings.model_dump(mode="json"),
        "terms": problem.resolved_terms(),
        **ordered,
        "periods": problem.splits(),
        "failed_models": night.failures,
        "reading": problem.heading,
        "notes": night.notes,
        "seconds": stopwatch,
        "versions": {
            "python": platform.python_version(),
            **{package: version(package) for package in PACKAGES},
        },
    }
    write_json(folder / "run.json", record)


def _of_prices(night: PriceNight) -> dict[str, Any]:
    currencies = zip(night.problem.whole.ids, night.problem.currencies, strict=True)
    return {"verdict": night.verdict.sentence, "currencies": {ticker: own or None for ticker, own in currencies}}


def _write_report(folder: Path, night: Result[Any], name: str, nights: Sequence[dict[str, Any]]) -> None:
    figures = overview(night)
    (folder / "report.html").write_text(render_report(night, name, nights, figures), encoding="utf-8")
    (folder / FIGURES).mkdir()
    for stem in figures.keys() & MAIN_FIGURES:
        (folder / FIGURES / f"{stem}.svg").write_text(picture(figures[stem]), encoding="utf-8")


def _write_orders(folder: Path, night: Night, name: str) -> dict[str, Any]:
    """The files that only sales have. Returns their part of run.json."""
    problem = night.problem
    write_tables(folder, **{stem: getattr(night, stem) for stem in LARGE_TABLES})
    for stem in SMALL_TABLES:
        getattr(night, stem).to_csv(folder / f"{stem}.csv", index=False)
    write_workbook(folder / "orders.xlsx", night.orders, problem.settings.buyer or name)
    write_outlook(folder, night.outlook, problem.inventory)
    return {"default_costs": problem.inventory.default_costs, "policy": vars(night.plan.policy)}
