"""A night's inputs, from the source or Yahoo, and the store. This loads no service."""

from datetime import date
from typing import TYPE_CHECKING

from forecasting.data.settings import IngestSettings
from forecasting.kinds import read_problem
from forecasting.prices.bars import Quotes
from forecasting.settings import Settings
from forecasting.store.intake import Intake, take_in

if TYPE_CHECKING:
    from forecasting.task import Task


def fetch_tickers(settings: IngestSettings) -> Quotes | None:
    if not settings.tickers:
        return None
    from tasks.yahoo import fetch  # slow to import

    return fetch(settings.tickers)


def prepare(settings: Settings, scheduled: bool = False) -> tuple[Intake, "Task"]:
    """Read and check everything. Nothing is written."""
    intake = take_in(settings, date.today(), fetch_tickers(settings))
    is_dated = scheduled and intake.source is not None  # the demo is of a fixed season
    return intake, read_problem(settings, date.today() if is_dated else None, intake.history)
