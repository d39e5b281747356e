"""A night's inputs, from the source or Yahoo, and the store. This loads no service."""

from typing import TYPE_CHECKING

from forecasting.data.settings import IngestSettings
from forecasting.data.sources.writers import wait_until_written
from forecasting.errors import InputError
from forecasting.kinds import read_problem
from forecasting.prices.bars import Quotes
from forecasting.settings import PATHS, Ingest, Settings
from forecasting.store.intake import Intake, keep, take_in

if TYPE_CHECKING:
    from forecasting.task import Task


def wait_for_files(settings: Ingest) -> None:
    wait_until_written(getattr(settings, key, None) for key in PATHS if key != "home")


def fetch_tickers(settings: IngestSettings) -> Quotes | None:
    if not settings.tickers:
        return None
    from tasks.yahoo import fetch  # slow to import

    return fetch(settings.tickers)


def add_source(settings: Ingest) -> tuple[Intake, str]:
    """Store it, with no run. Returns the history's version too."""
    if not (settings.source or settings.tickers):
        raise InputError("Give a SOURCE to add.")

    def read() -> tuple[Intake, None]:
        wait_for_files(settings)
        intake = take_in(settings, settings.today(), fetch_tickers(settings))
        if intake.history.objections:
            raise InputError(intake.history.objections[0])
        return intake, None

    intake, _, version = keep(*read(), again=read)
    return intake, version


def prepare(settings: Settings, scheduled: bool = False) -> tuple[Intake, "Task"]:
    """Read and check everything. Nothing is written."""
    wait_for_files(settings)
    intake = take_in(settings, settings.today(), fetch_tickers(settings))
    is_dated = scheduled and intake.source is not None  # the demo is of a fixed season
    return intake, read_problem(settings, settings.today() if is_dated else None, intake.history)
