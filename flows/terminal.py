"""The commands in the terminal: check the inputs, start the services, show progress and the result."""

import gc
import logging
import os
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from flows.embedded import prefect_api
from flows.process import lasting_objects
from flows.screen import echo, printable
from forecasting.models.registry import import_models
from forecasting.settings import Settings, WhatIf
from tasks.alerts import alerting
from tasks.preparing import prepare

if TYPE_CHECKING:
    import pandas as pd

    from flows.nightly import Published
    from forecasting.night import Night
    from forecasting.prices.night import PriceNight

TICKERS_SHOWN = 12
# Users' text is printed as it is, never read as markup.
console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


class _Echo(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # a closed terminal must not end the run
            echo(record.getMessage())


def run_once(settings: Settings) -> None:
    with alerting(settings):
        _run(settings)
    gc.freeze()  # or leaving would search all of it for garbage


def _run(settings: Settings) -> None:
    prepared = [prepare(settings)]
    home, models = prepared[0][0].dataset.home, prepared[0][1].models

    progress = logging.getLogger("nightcast")
    progress.addHandler(_Echo())
    progress.setLevel(logging.INFO)
    progress.propagate = False
    # Prefect's own lines go to its run log. A failure reaches the terminal once, as an exception.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    os.environ.setdefault("PREFECT_LOGGING_INTERNAL_LEVEL", "CRITICAL")
    logging.raiseExceptions = False  # or each batch of log lines that a dead server misses is reported too

    progress.info("Starting Prefect and MLflow")
    with prefect_api(home, meanwhile=lambda: _warm_up(home, models)):
        from flows.nightly import nightly
        from tasks.ingest import already_read

        with already_read(prepared):
            _show(nightly(settings))


def _warm_up(home: Path, models: list[str]) -> None:
    """All that is slow only the first time."""
    with lasting_objects():
        import_module("flows.nightly")
        import_models(models)
        if not os.environ.get("MLFLOW_TRACKING_URI"):
            import_module("tasks.mlflow_store").warm_up(home)


def show_what_if(changes: WhatIf) -> None:
    """No service is started: that would take longer than the answer."""
    from forecasting.report import wording
    from forecasting.store.what_if import run_what_if

    scenario, folder = run_what_if(changes)
    _print_table(wording.SCENARIO_HEADING, wording.scenario_table(scenario))
    echo("\n".join([*scenario.notes, wording.scenario_sentence(scenario), f"\nFiles: {folder}"]))


def _print_table(heading: str, rows: "pd.DataFrame") -> None:
    columns = [
        Column(name, justify="left" if name in ("Model", "Terms", "Ticker") else "right", overflow="fold")
        for name in rows
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for row in rows.itertuples(index=False):
        table.add_row(*map(printable, row))
    console.print(f"\n{heading}", style="bold")
    console.print(table)


def _show(published: "Published") -> None:
    night: Any = published.night
    latest = published.folder.with_name("latest")
    (_show_prices if night.problem.panel.are_prices else _show_orders)(night)
    echo(f"\nFiles:  {latest}\nReport: {latest / 'report.html'}")
    if published.url:
        echo(f"Stored: {published.url}")


def _show_prices(night: "PriceNight") -> None:
    from forecasting.report import price_wording

    _print_table(price_wording.backtest_heading(night), price_wording.backtest_table(night))
    outlook = price_wording.outlook_table(night)
    _print_table("Forecasts" + f", the first {TICKERS_SHOWN}" * (len(outlook) > TICKERS_SHOWN), outlook[:TICKERS_SHOWN])
    echo(night.verdict.sentence)
    for note in night.notes:
        if note.startswith("Left out:"):
            echo(note)


def _show_orders(night: "Night") -> None:
    from forecasting.report import wording

    _print_table(wording.cost_heading(night), wording.cost_table(night))
    if night.problem.inventory.default_costs:
        echo(night.problem.inventory.default_costs)
    for sentence in (
        wording.terms_sentence,
        wording.champion_sentence,
        wording.saving_sentence,
        wording.orders_sentence,
    ):
        echo(sentence(night))
    for failure in wording.failure_sentences(night):
        echo(failure)
