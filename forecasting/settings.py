"""Every setting, once. The command line's flags, the TOML file and Prefect's form are views of this model."""

import os
import re
import tomllib
from datetime import date
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError, field_validator

from forecasting.data.settings import IngestSettings
from forecasting.data.sources.address import Address, is_relative, redact
from forecasting.errors import InputError
from forecasting.inventory.settings import Amount, TermSettings, order_weekdays
from forecasting.models.presets import PRESETS
from forecasting.models.registry import DEFAULT_FIELD, ENSEMBLE, FORECASTERS
from forecasting.upkeep.settings import UpkeepSettings

NAME = re.compile(r"\w[\w.-]{0,99}")
PATHS = ("source", "home", "future", "in_stock", "items", "open_orders")

SCHEDULE_KEYS = ("cron",)  # in a config file, for `nightcast serve`
PRESET_OPTIONS = ("lags", "scaling", "activation", "dropout", "epochs", "hidden_rule")

Kind = TypeVar("Kind", bound=BaseModel)


def _default_home() -> Path:
    return Path(os.environ.get("NIGHTCAST_HOME") or "nightcast-data")


class Place(BaseModel):
    home: Path = Field(
        default_factory=_default_home,
        description="The folder that holds everything stored. Default: $NIGHTCAST_HOME, or ./nightcast-data.",
    )
    name: str | None = Field(None, description="The data set's name. Default: from the source's.")
    store: str | None = Field(
        None,
        description="An S3 bucket for the histories, models and publications, as s3://bucket/folder. The home folder "
        "keeps a copy, and remembers it. Default: the home folder alone.",
    )

    @field_validator("store")
    @classmethod
    def _in_a_bucket(cls, store: str | None) -> str | None:
        if store and not re.fullmatch(r"s3://[\w.-]+(/[\w.=-]+)*/?", store):
            raise ValueError("give an address such as s3://bucket/folder, and its keys in the environment")
        return store.rstrip("/") if store else None

    @field_validator("home")
    @classmethod
    def _on_this_machine(cls, home: Path) -> Path:
        if home.parts[:1] == ("s3:",):
            raise ValueError("the home is a folder; name a bucket with --store")
        return home

    @field_validator("name")
    @classmethod
    def _fits_a_folder(cls, name: str | None) -> str | None:
        if name is not None and not NAME.fullmatch(name):
            raise ValueError("use up to 100 letters, digits, dots, dashes and underscores")
        return name


class Ingest(IngestSettings, Place):
    """A source, and the data set that it is added to."""


class WhatIf(TermSettings, Place):
    """Other terms to try on a data set's latest forecasts. What is left empty stays as it was published."""


class Settings(UpkeepSettings, TermSettings, Ingest):
    """What to forecast, and on which terms to order."""

    country: str | None = Field(None, description="Whose public holidays to learn from, such as VN, DE or US-CA.")
    open_orders: Address | None = Field(
        None, repr=False, description="A file of item, due date and quantity: stock on its way."
    )
    on_hand: Amount | None = Field(None, description="The stock of every item that the items file gives none for.")
    supplier: str | None = Field(None, description="The supplier of every item that the items file names none for.")
    buyer: str | None = Field(None, description="Your business, for the purchase orders. Default: the data set's name.")
    as_of: date | Literal["today"] | None = Field(
        None,
        description="The day at whose start stock was counted and the order is placed, or 'today'. Default: the start "
        "of the period after the sales; in scheduled runs, today.",
    )
    order_days: str | dict[str, str] | None = Field(
        None,
        description="When orders are sent, as mon,thu or per supplier as 'Acme=mon-fri; Bolt=tue'. Other days give a "
        "preview. Default: any day.",
    )
    stock_is_current: bool = Field(
        False, description="Order although the sales have moved on while stock and open orders have not changed."
    )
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
    device: Literal["auto", "cpu", "cuda"] = Field(
        "auto", description="Where the networks run. Default: auto, which is CUDA if there is one."
    )
    dask: Address | None = Field(
        None, description="A Dask scheduler to work on, as tcp://host:8786. Default: this machine's cores."
    )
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
    def order_day(self) -> date | None:
        """Worked out in each run, as a schedule keeps its settings for months."""
        return self.today() if self.as_of == "today" else self.as_of

    @property
    def chosen_split(self) -> str | None:
        """All models share one backtest, so the first preset with a split of its own decides."""
        return self.split or next(filter(None, (PRESETS[name].split for name in self.models if name in PRESETS)), None)

    @field_validator("as_of", mode="before")
    @classmethod
    def _day(cls, day: Any) -> Any:
        if not isinstance(day, str):
            return day
        try:
            return "today" if day.lower() == "today" else date.fromisoformat(day)
        except ValueError:
            raise ValueError("give a date such as 2024-01-31, or today") from None

    @field_validator("dask")
    @classmethod
    def _has_the_extra(cls, address: str | None) -> str | None:
        if address and not find_spec("prefect_dask"):
            raise ValueError("a cluster needs an extra: install Nightcast with pip install '.[dask]'")
        return address or None

    @field_validator("order_days")
    @classmethod
    def _weekdays(cls, order_days: str | dict[str, str] | None) -> str | dict[str, str] | None:
        order_weekdays(order_days or {})
        return order_days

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


def make_settings(kind: type[Kind], values: dict[str, Any], place: str | None = None) -> Kind:
    """Validate `values`. A message names the flag, or the key in `place` if they came from there."""
    try:
        return kind(**values)
    except ValidationError as error:
        first = error.errors()[0]
        key = str(first["loc"][0])
        where = f"{place}: {key}" if place else "--" + key.replace("_", "-")
        if first["type"] == "extra_forbidden":
            raise InputError(f"{where} is not a setting. These are: {', '.join(kind.model_fields)}.") from None
        cause = first["msg"].removeprefix("Value error, ")
        raise InputError(redact(f"{where} {first['input']!r}: {cause[0].lower()}{cause[1:]}.")) from None


def read_config(path: Path, name: str | None) -> dict[str, Any]:
    """One data set's table of a TOML file, without its schedule."""
    tables = _tables(path)
    if name is None and len(tables) == 1:
        (name,) = tables
    if name is None or name not in tables:
        raise InputError(f"{path}: pass --name with one of its data sets: {', '.join(tables) or 'it has none'}.")
    return {key: value for key, value in _resolved(path, name, tables[name]).items() if key not in SCHEDULE_KEYS}


def read_configs(path: Path) -> dict[str, dict[str, Any]]:
    return {name: _resolved(path, name, table) for name, table in _tables(path).items()}


def _tables(path: Path) -> dict[str, Any]:
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: the settings cannot be read: {error}") from error
    for key, table in tables.items():
        if not isinstance(table, dict):
            raise InputError(f"{path}: {key} must be inside a data set's table, such as [shop].")
    return tables


def _resolved(path: Path, name: str, table: dict[str, Any]) -> dict[str, Any]:
    """Checked, and with its paths taken from the file's folder."""
    values = {"name": name, **table}
    make_settings(Settings, {key: values[key] for key in values if key not in SCHEDULE_KEYS}, f"{path}, [{name}]")
    if "chronos_model" in values and (path.parent / values["chronos_model"]).is_dir():
        values["chronos_model"] = str(path.parent / values["chronos_model"])
    for key in values.keys() & set(PATHS):
        if is_relative(values[key]) and not values[key].startswith("$"):
            values[key] = str(path.parent / values[key])
    return values
