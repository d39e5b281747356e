"""The settings for running night after night. They stay light to import: `--help` reads them."""

import os
from typing import Annotated

from pydantic import BaseModel, Field, PlainSerializer

from forecasting.data.sources.address import HIDDEN, VARIABLE


def hidden_url(url: str) -> str:
    """A webhook's whole path is its secret."""
    return url if VARIABLE.fullmatch(url) else HIDDEN


class UpkeepSettings(BaseModel):
    retrain: bool = Field(default=False, description="Train every model afresh, and not from its stored weights.")
    forecast_only: bool = Field(default=False, description="Forecast with the stored weights, and train nothing.")
    retrain_every: int | None = Field(
        default=None, ge=1, description="Periods between full retrainings. Default: 28 days, 8 weeks or 6 months."
    )
    max_age: int | None = Field(
        default=None,
        ge=1,
        description="Fail if the data ended more than so many days ago. Default: no limit; in scheduled runs 5 days, "
        "or 14 for weekly and 45 for monthly sales.",
    )
    accept: bool = Field(default=False, description="The change that a check stopped at is real: go on with it.")
    webhook: Annotated[str, PlainSerializer(hidden_url, return_type=str)] | None = Field(
        default=None, repr=False, description="A URL to post failures to. Default: $NIGHTCAST_WEBHOOK."
    )

    @property
    def failure_url(self) -> str | None:
        return self.webhook or os.environ.get("NIGHTCAST_WEBHOOK")
