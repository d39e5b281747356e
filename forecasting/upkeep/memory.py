"""What a night leaves for the next."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forecasting.models.base import Forecaster
from forecasting.models.forecast import Forecast


@dataclass(frozen=True)
class Piece:
    """Several models' forecasts for the same series and origins. Dates place it, since periods are numbered anew."""

    ids: np.ndarray  # [N]
    days: np.ndarray  # [N, O]: the date of the last period that each forecast knew of; NaT if there is none
    forecasts: dict[str, Forecast]
    file: Path | None = None  # where it is stored already

    @property
    def last_day(self) -> np.datetime64:
        return np.nanmax(self.days)


def join_pieces(pieces: list[Piece], ids: np.ndarray) -> Piece:
    """One after the other, for those of `ids` and those models that all have. Origins are left to the caller."""
    shared = ids[reduce(np.logical_and, (pd.Index(ids).isin(piece.ids) for piece in pieces))]
    rows = [pd.Index(piece.ids).get_indexer(shared) for piece in pieces]
    days = np.concatenate([piece.days[own] for piece, own in zip(pieces, rows, strict=True)], axis=1)

    def joined(model: str) -> Forecast:
        parts = [piece.forecasts[model].select(own) for piece, own in zip(pieces, rows, strict=True)]
        arrays = zip(*((part.mean, part.quantiles, part.whole_units) for part in parts), strict=True)
        return Forecast(np.arange(days.shape[1]), *(np.concatenate(values, axis=1) for values in arrays))

    models = [name for name in pieces[-1].forecasts if all(name in piece.forecasts for piece in pieces)]
    return Piece(shared, days, {name: joined(name) for name in models})


@dataclass
class Card:
    """The part that is plain values. Dates are ISO text."""

    signature: dict[str, Any]  # the resolved model settings
    last_day: str  # of the data
    trained_to: str  # the same at the last full training
    periods: dict[str, Any]  # how that training split the history
    trials: dict[str, dict[str, Any]]  # by model: its parameters then, and its policy
    failures: dict[str, str]
    champions: list[dict[str, str]]  # each change: its day, the champion and the reason
    judged_to: str | None = None  # the last stored forecasts on which challengers were judged
    basis_from: str | None = None  # publications of earlier data were in other units, and are not scored
    live: list[dict[str, Any]] = field(default_factory=list)  # how the published forecasts did, night by night


@dataclass(frozen=True)
class Memory:
    card: Card
    marks: pd.DataFrame  # by id: the `last_day`, a `digest` of the history to then, and the `recent` demand
    models: dict[str, Forecaster]
    backtest: Piece  # of the last full training
    rehearsal: Piece | None  # the champion's forecasts before that backtest, for a what-if
    ahead: list[Piece]  # stored before their outcomes were known, oldest first
    backtested: Mapping[str, Forecaster]  # see Result

    @property
    def champion(self) -> str:
        return self.card.champions[-1]["champion"]

    def extended_backtest(self, ids: np.ndarray, before: np.datetime64) -> Piece:
        trained_to = np.datetime64(self.card.trained_to)
        return join_pieces([self.backtest, *(one for one in self.ahead if trained_to <= one.last_day < before)], ids)
