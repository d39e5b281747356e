"""A night's inputs, from the source and the store."""

from datetime import date

from forecasting.problem import Problem, read_problem
from forecasting.settings import Settings
from forecasting.store.intake import Intake, take_in


def prepare(settings: Settings, scheduled: bool = False) -> tuple[Intake, Problem]:
    """Read and check everything. Nothing is written."""
    intake = take_in(settings, date.today())
    is_dated = scheduled and intake.source is not None  # the demo is of a fixed season
    return intake, read_problem(settings, date.today() if is_dated else None, intake.history)
