"""Every setting, once. The command line's flags, the TOML file and Prefect's form are views of this model."""

import os
import re
import tomllib
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from forecasting.errors import InputError
from forecasting.models.presets import PRESETS
from forecasting.models.registry import DEFAULT_FIELD, ENSEMBLE, FORECASTERS

DURATION = re.compile(r"(\d{1,5})([dw]?)")
NAME = re.compile(r"\w[\w.-]{0,99}")
PATHS = ("source", "home", "future", "items", "open_orders")

PRESET_OPTIONS = ("lags", "scaling", "activation", "dropout", "epochs", "hidden_rule")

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
    country: str | None = Field(None, description="Whose public holidays to learn from, such as VN, DE or US-CA.")
    horizon: int | None = Field(
        None,
        ge=1,
        description="Periods to forecast; never fewer than lead time + review period. "
        "Default: 28 days, 8 weeks or 6 months.",
    )
    models: list[str] = Field(
        list(DEFAULT_FIELD),
        description=f"The competitors, separated by commas. Default: {', '.join(DEFAULT_FIELD)}. "
        f"Also: chronos, and the presets {', '.join(PRESETS)}.",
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
        "stockout_cost, supplier and unit_cost. Other columns, such as category or store, are attributes.",
    )
    open_orders: Path | None = Field(None, description="A file of unique_id, due and quantity: stock on its way.")
    write_lagged: bool = Field(
        False, description="Also publish the lagged dataset as a table, lagged.parquet, to look at."
    )

    tune: bool = Field(False, description="Search for better options for the models. Later nights reuse the result.")
    tune_seconds: float = Field(600, gt=0, le=86_400, description="The search's time box. Default: 600.")
    chronos_model: str | None = Field(
        None, description="A folder or Hugging Face name with Chronos-2's weights. Default: amazon/chronos-2."
    )
    split: str | None = Field(
        None,
        description="Percentages of the periods for training, validation and test, as 70/10/20 or 80/20. "
        "Default: a preset's own, else from the horizon and lead time.",
    )
    lags: int | None = Field(None, ge=1, le=2_000, description="For presets and the lagged table: periods in a window.")
    scaling: Literal["zscore", "minmax"] | None = Field(None, description="For presets: zscore or minmax.")
    activation: Literal["relu", "tanh", "sigmoid", "elu", "gelu", "silu"] | None = Field(
        None, description="For presets' dense layers: relu, tanh, sigmoid, elu, gelu or silu."
    )
    dropout: float | None = Field(None, ge=0, lt=1, description="For presets: the share of units dropped in training.")
    epochs: int | None = Field(None, ge=1, description="For presets: passes over the training windows.")
    hidden_rule: float | None = Field(
        None, ge=2, le=10, description="For presets: make layers samples / (X * (inputs + outputs)) wide; X is 2 to 10."
    )

    def options_for(self, model: str) -> dict[str, Any]:
        options = {key: getattr(self, key) for key in PRESET_OPTIONS if model in PRESETS}
        if model == "chronos":
            options["model"] = self.chronos_model
        return {key: value for key, value in options.items() if value is not None}

    @property
    def chosen_split(self) -> str | None:
        """All models share one backtest, so the first preset with a split of its own decides."""
        return self.split or next(filter(None, (PRESETS[name].split for name in self.models if name in PRESETS)), None)

    @field_validator("split")
    @classmethod
    def _percentages(cls, split: str | None) -> str | None:
        if split and not (re.fullmatch(r"[1-9]\d?(/[1-9]\d?){1,2}", split) and sum(map(int, split.split("/"))) == 100):
            raise ValueError("give two or three percentages that add up to 100, such as 70/10/20")
        return split

    @field_validator("scaling", "activation", "dropout", "epochs", "hidden_rule")
    @classmethod
    def _has_a_preset(cls, value: Any, info: Any) -> Any:
        if value is not None and not PRESETS.keys() & set(info.data.get("models", ())):
            raise ValueError(f"this applies only to the presets, and none is among the models: {', '.join(PRESETS)}")
        return value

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
        unknown = [name for name in models if name not in FORECASTERS]
        if unknown or not models:
            cause = f"unknown model {unknown[0]!r}" if unknown else "no model is named"
            raise ValueError(f"{cause}; choose from {', '.join(FORECASTERS)}")
        if "chronos" in models and not find_spec("chronos"):
            raise ValueError("chronos needs an extra: install Nightcast with pip install '.[chronos]'")
        others = [name for name in dict.fromkeys(models) if name != ENSEMBLE]
        # The ensemble blends the others, so it comes last; named alone, it brings the default field.
        return [*others, *{ENSEMBLE} & set(models)] if others else list(DEFAULT_FIELD)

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
    if "chronos_model" in values and (path.parent / values["chronos_model"]).is_dir():
        values["chronos_model"] = str(path.parent / values["chronos_model"])
    return {key: path.parent / Path(value).expanduser() if key in PATHS else value for key, value in values.items()}
