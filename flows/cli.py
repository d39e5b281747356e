"""The `nightcast` command. Heavy imports wait until a command needs them, so that --help answers at once."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from pydantic import BaseModel

from forecasting.errors import InputError, NoModelError, ServiceError
from forecasting.settings import PATHS, Settings, WhatIf, make_settings, read_config

BAD_INPUT, FAILED = 2, 1
METAVARS = {
    **dict.fromkeys(PATHS, "FILE"),
    **dict.fromkeys(("horizon", "seed", "lead_time", "review_period", "tune_seconds", "lags", "epochs"), "N"),
    **dict.fromkeys(
        ("holding_cost", "stockout_cost", "dropout", "hidden_rule", "fill_rate", "waste_cost", "unit_cost"), "X"
    ),
    **dict.fromkeys(("moq", "pack_size", "min_stock", "on_hand", "shelf_life"), "N"),
    "as_of": "DATE",
    "order_days": "DAYS",
    "home": "DIR",
    "models": "A,B",
}


def _setting_flags(kind: type[BaseModel], with_defaults: bool = True) -> list[click.Parameter]:
    flags: list[click.Parameter] = []
    for key, field in kind.model_fields.items():
        flag, text = key.replace("_", "-"), field.description or ""
        if not with_defaults and key != "home":
            text = text.partition(" Default:")[0]
        if key == "source":
            flags.append(click.Argument([key], required=False))
        elif field.annotation in (bool, bool | None):
            flags.append(click.Option([f"--{flag}/--no-{flag}"], default=None, help=text))
        else:
            flags.append(click.Option([f"--{flag}"], metavar=METAVARS.get(key), help=text))
    return flags


@click.group()
@click.version_option(package_name="nightcast")
def main() -> None:
    """Forecast sales every night, and order with the model that earns it."""


@main.command(params=_setting_flags(Settings))
@click.option("--config", metavar="FILE", help="Settings as TOML, one table per data set. Flags win.")
def run(config: str | None, **flags: Any) -> None:
    """Run the pipeline once and publish forecasts, orders and a report.

    SOURCE is a CSV or Parquet table of unique_id, ds, y and optionally in_stock. Without it, the demo runs.
    """
    with _exit_on_error():
        values = read_config(Path(config), flags["name"]) if config else {}
        settings = make_settings(Settings, values | _given(flags))
        from flows.terminal import run_once

        run_once(settings)


@main.command(params=_setting_flags(WhatIf, with_defaults=False))
def what_if(**flags: Any) -> None:
    """Try other costs or lead times on the latest forecasts, with no training.

    A flag applies to every item, and --items to single ones. All else stays as it was published. The
    results are previews, kept apart from the published orders.
    """
    with _exit_on_error():
        changes = make_settings(WhatIf, _given(flags))
        from flows.terminal import show_what_if

        show_what_if(changes)


def _given(flags: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in flags.items() if value is not None}


@contextmanager
def _exit_on_error() -> Iterator[None]:
    try:
        yield
    except (InputError, NoModelError, ServiceError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILED)
