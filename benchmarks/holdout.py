"""The public panels with their last horizon withheld, and the score on it. Shared with the peers' environment."""

import argparse
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parents[1]
HORIZONS = {"m5": 28, "rossmann": 28, "pasta": 28, "walmart": 8, "carparts": 6, "vn2": 3, "fresh": 7, "m5_all": 28}
DECILES = np.arange(1, 10) / 10
DECILE_COLUMNS = [f"q{decile}0" for decile in range(1, 10)]


@dataclass(frozen=True)
class Holdout:
    horizon: int
    history: pd.DataFrame
    withheld: pd.DataFrame
    known: list[str]
    beyond: pd.DataFrame | None = None  # known-ahead rows after the withheld ones

    @property
    def future(self) -> pd.DataFrame | None:
        return pd.concat([self.withheld, self.beyond])[["unique_id", "ds", *self.known]] if self.known else None

    def next_night(self) -> "Holdout":
        """With one more period of history. The last known-ahead columns stand in for those of the period after."""
        dates = np.sort(self.withheld["ds"].unique())
        first, last = (self.withheld[self.withheld["ds"] == date] for date in dates[[0, -1]])
        after = last.assign(ds=pd.date_range(dates[-1], periods=2, freq=self.frequency)[1])
        history = pd.concat([self.history, first], ignore_index=True)
        return replace(self, history=history, withheld=self.withheld.drop(first.index), beyond=after)

    @property
    def frequency(self) -> str:
        return pd.infer_freq(np.sort(self.history["ds"].unique()))

    def as_plain_columns(self) -> "Holdout":
        """With the types that the peers' libraries expect."""
        types = {"unique_id": str, "ds": "datetime64[ns]", **dict.fromkeys(["y", *self.known], float)}
        return replace(self, history=self.history.astype(types), withheld=self.withheld.astype(types))

    def score(self, forecasts: pd.DataFrame) -> dict[str, float]:
        """Worked out here from the published table, with none of Nightcast's own code."""
        rows = self.withheld.merge(forecasts, on=["unique_id", "ds"], validate="one_to_one")
        if len(rows) != len(self.withheld):
            raise ValueError("some withheld periods have no forecast")
        actual, quantiles = rows["y"].to_numpy(float), rows[DECILE_COLUMNS].to_numpy(float)
        short = actual[:, None] - quantiles
        pinball = np.maximum(DECILES * short, (DECILES - 1) * short).mean(axis=1)
        return {
            "wql": 2 * pinball.sum() / actual.sum(),
            "coverage_80": float(np.mean((quantiles[:, 0] <= actual) & (actual <= quantiles[:, -1]))),
        }


def hold_out(data: Path, panel: str, skip: int = 0, early: int = 0) -> Holdout:
    """With `skip`, that many horizons are dropped from the end first: design choices are made there.

    With `early`, that many periods more.
    """
    table, horizon = pd.read_parquet(data / "panels" / f"{panel}.parquet"), HORIZONS[panel]
    dates = np.sort(table["ds"].unique())
    dates = dates[: len(dates) - skip * horizon - early]
    history = table[table["ds"] < dates[-horizon]]
    withheld = table[table["ds"].isin(dates[-horizon:]) & table["unique_id"].isin(history["unique_id"].unique())]
    return Holdout(horizon, history, withheld, known_columns(table))


def known_columns(table: pd.DataFrame) -> list[str]:
    return [name for name in table if name not in ("unique_id", "ds", "y", "in_stock")]


def parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
    return parser
