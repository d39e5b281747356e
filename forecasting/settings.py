"""Every setting, once. The command line's flags, the TOML file and Prefect's form are views of this model."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from forecasting.errors import InputError
from forecasting.models.registry import MODEL_NAMES

DURATION = re.compile(r"(\d+)([dw]?)")
NAME = re.compile(r"\w[\w.-]{0,99}")
PATHS = ("source", "home", "future", "items", "open_orders")

Cost = Annotated[float, Field(ge=0, le=1e12, allow_inf_nan=False)]


def _default_home() -> Path:
    return Path(os.environ.get("NIGHTCAST_HOME") or "nightcast-data")


class Settings(BaseModel):
    """What to forecast, and on which terms to order."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    source: Path | None = Field(
        None,
        description="Sales as CSV or Parquet: unique_id, ds, y and optionally in_stock. Empty: the demo.",
    )
    home: Path = Field(
        default_factory=_default_home,
        description="The folder that holds everything stored. Default: $NIGHTCAST_HOME, or ./nightcast-data.",
    )
    name: str | None = Field(None, description="The data set's name. Default: the source's file name.")
    dayfirst: bool | None = Field(None, description="Whether 01/02/2024 is 1 February, where the dates do not show it.")
    future: Path | None = Field(
        None, description="A file of unique_id, ds and the columns known ahead, such as price, promo or open."
    )
    horizon: int | None = Field(
        None,
        ge=1,
        description="Periods to forecast; never fewer than lead time + review period. "
        "Default: 28 days, 8 weeks or 6 months.",
    )
    models: list[str] = Field(
        list(MODEL_NAMES),
        description=f"The competitors, separated by commas. Default: {', '.join(MODEL_NAMES)}.",
    )
    seed: int = Field(0, ge=0, lt=2**32, description="The same seed and data give the same run. Default: 0.")
    lead_time: int | str | None = Field(
        None,
        description="From order to shelf, in periods or as 14d or 2w. Default: 7 days, 2 weeks or 1 month.",
    )
    review_period: int | str | None = Field(
        None, description="Between orders, in periods or as 14d or 2w. Default: 7 days, 1 week or 1 month."
    )
    holding_cost: Cost | None = Field(
        None,
        description="Per unit left at a period's end. Default: a fifth of the stock-out cost per review period.",
    )
    stockout_cost: Cost | None = Field(None, description="Per unit of demand not served. Default: 1.")
    items: Path | None = Field(
        None,
        description="A file of unique_id and any of on_hand, lead_time, review_period, holding_cost, "
        "stockout_cost, supplier and unit_cost.",
    )
    open_orders: Path | None = Field(None, description="A file of unique_id, due and quantity: stock on its way.")
    write_lagged: bool = Field(
        False, description="Also publish the lagged dataset as a table, lagged.parquet, to look at."
    )

    @field_validator("name")
    @classmethod
    def _fits_a_folder(cls, name: str | None) -> str | None:
        if name is not None and not NAME.fullmatch(name):
            raise ValueError("use up to 100 letters, digits, dots, dashes and underscores")
        return name

    @field_validator("models", mode="before")
    @classmethod
    def _split_names(cls, models: Any) -> Any:
        return [name.strip() for name in models.split(",") if name.strip()] if isinstance(models, str) else models

    @field_validator("models")
    @classmethod
    def _known_models(cls, models: list[str]) -> list[str]:
        unknown = [name for name in models if name not in MODEL_NAMES]
        if unknown or not models:
            cause = f"unknown model {unknown[0]!r}" if unknown else "no model is named"
            raise ValueError(f"{cause}; choose from {', '.join(MODEL_NAMES)}")
        return list(dict.fromkeys(models))

    @field_validator("lead_time", "review_period", mode="before")
    @classmethod
    def _duration(cls, value: Any, info: Any) -> int | str | None:
        if value is None:
            return None
        least = 1 if info.field_name == "review_period" else 0
        match = DURATION.fullmatch(str(value).strip().lower())
        if not match or int(match[1]) < least:
            raise ValueError(f"give a whole number of periods from {least} up, or a time such as 14d or 2w")
        return match[0] if match[2] else int(match[1])


def make_settings(values: dict[str, Any], place: str | None = None) -> Settings:
    """Validate `values`. A message names the flag, or the key in `place` if they came from there."""
    try:
        return Settings(**values)
    except ValidationError as error:
        first = error.errors()[0]
        key = str(first["loc"][0])
        where = f"{place}: {key}" if place else "--" + key.replace("_", "-")
        if first["type"] == "extra_forbidden":
            raise InputError(f"{where} is not a setting. These are: {', '.join(Settings.model_fields)}.") from None
        cause = first["msg"].removeprefix("Value error, ")
        raise InputError(f"{where} {first['input']!r}: {cause[0].lower()}{cause[1:]}.") from None


def read_config(path: Path, name: str | None) -> dict[str, Any]:
    """One data set's table of a TOML file. Its paths are relative to the file."""
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: the settings cannot be read: {error}") from error
    for key, table in tables.items():
        if not isinstance(table, dict):
            raise InputError(f"{path}: {key} must be inside a data set's table, such as [shop].")
    if name is None and len(tables) == 1:
        (name,) = tables
    if name not in tables:
        raise InputError(f"{path}: pass --name with one of its data sets: {', '.join(tables) or 'it has none'}.")
    values = {"name": name, **tables[name]}
    make_settings(values, f"{path}, [{name}]")
    return {key: path.parent / Path(value).expanduser() if key in PATHS else value for key, value in values.items()}
