"""Sales or prices: which of the two a source holds, and the way from there to its contest."""

from datetime import date
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from forecasting.data.demo import demo_sales
from forecasting.data.history import History, read_history
from forecasting.data.reading.source import Stored
from forecasting.data.sales import Sales, read_sales
from forecasting.data.settings import IngestSettings
from forecasting.data.sources.address import shown
from forecasting.data.sources.opening import Source, open_tables
from forecasting.errors import InputError
from forecasting.models.device import choose_device
from forecasting.prices.bars import Quotes
from forecasting.prices.history import PriceHistory, add_quotes
from forecasting.prices.reading import holds_prices, read_quotes

if TYPE_CHECKING:
    from forecasting.contest import Contest
    from forecasting.settings import Settings
    from forecasting.task import Task

AnyHistory: TypeAlias = History | PriceHistory


def history_of(
    settings: IngestSettings,
    today: date,
    stored: Stored | None,
    fetched: Quotes | None,
    to_store: bool = False,
    **frames: Source | None,
) -> AnyHistory:
    """`frames` stand in for the settings' files. With no source and nothing `fetched`: `stored`, or the demo."""
    source = settings.source if frames.get("source") is None else frames["source"]
    tables, label = None, "the stored history"
    if source is not None or not (fetched or stored):
        tables = open_tables(
            demo_sales() if source is None else source, "demo" if source is None else "sales", settings
        )
        label = tables[0].label if source is None or isinstance(source, pd.DataFrame) else shown(str(source))
    is_plain = bool(fetched or (tables and any(map(holds_prices, tables))))
    if is_plain and settings.kind == "sales":
        raise InputError(f"{fetched.label if fetched else label}: these are market prices. Leave out --kind sales.")
    kind = "prices" if is_plain else settings.kind or (stored.habits.kind if stored and not tables else "sales")
    if stored and stored.habits.kind != kind:
        raise InputError(
            f"This data set holds {stored.habits.kind}, and {label} is read as {kind}. Give another --name, or --kind."
        )

    if kind == "sales":
        for key in ("start", "end", "calendar"):
            if getattr(settings, key):
                raise InputError(
                    f"--{key} is for prices, and {label} is read as sales. Pass --kind prices if it is not."
                )
        return read_history(tables, label, settings, today, stored, frames, to_store)
    if source is None and tables:
        raise InputError("--kind prices needs a SOURCE or --tickers.")
    for key in (key for key, frame in frames.items() if frame is not None and key != "source"):
        raise InputError(f"{key} is for sales, and these are prices.")
    only_stored = stored.records.ids[0] if stored and len(stored.records.ids) == 1 else None
    return add_quotes(read_quotes(tables, label, settings, only_stored) if tables else fetched, stored, settings, today)


def look_at(settings: IngestSettings, fetched: Quotes | None = None, **frames: Source | None) -> Sales | PriceHistory:
    """A source on its own, whatever is stored."""
    history = history_of(settings, settings.today(), None, fetched, False, **frames)
    return history if isinstance(history, PriceHistory) else read_sales(history, settings, settings.today())


# The imports below wait, so that looking at a file loads no model.


def read_problem(
    settings: "Settings", today: date | None = None, history: AnyHistory | None = None, **frames: Source | None
) -> "Task":
    """A scheduled run gives `today`, the day on which it takes stock to be counted."""
    from forecasting.prices.problem import price_problem
    from forecasting.problem import sales_problem

    # On a cluster, only the workers need a card.
    choose_device("auto" if settings.dask and settings.device == "cuda" else settings.device)
    history = history or history_of(settings, today or settings.today(), None, None, False, **frames)
    if isinstance(history, PriceHistory):
        return price_problem(settings, history)
    return sales_problem(settings, today, history, frames)


def contest_for(problem: "Task") -> "Contest[Any]":
    from forecasting.competition import Competition
    from forecasting.prices.night import PriceCompetition

    kind: Any = PriceCompetition if problem.panel.are_prices else Competition
    return kind(problem)
