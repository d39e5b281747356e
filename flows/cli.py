"""The `nightcast` command. Heavy imports wait until a command needs them, so that --help answers at once."""

import sys
from pathlib import Path
from typing import Any

import click

from forecasting.errors import InputError, NoModelError, ServiceError
from forecasting.settings import PATHS, Settings, make_settings, read_config

BAD_INPUT, FAILED = 2, 1
METAVARS = {
    **dict.fromkeys(PATHS, "FILE"),
    **dict.fromkeys(("horizon", "seed", "lead_time", "review_period", "tune_seconds", "lags", "epochs"), "N"),
    **dict.fromkeys(("holding_cost", "stockout_cost", "dropout", "hidden_rule"), "X"),
    "home": "DIR",
    "models": "A,B",
}


def _setting_flags() -> list[click.Parameter]:
    flags: list[click.Parameter] = []
    for key, field in Settings.model_fields.items():
        flag = key.replace("_", "-")
        if key == "source":
            flags.append(click.Argument([key], required=False))
        elif field.annotation in (bool, bool | None):
            flags.append(click.Option([f"--{flag}/--no-{flag}"], default=None, help=field.description))
        else:
            flags.append(click.Option([f"--{flag}"], metavar=METAVARS.get(key), help=field.description))
    return flags


@click.group()
@click.version_option(package_name="nightcast")
def main() -> None:
    """Forecast sales every night, and order with the model that earns it."""


@main.command(params=_setting_flags())
@click.option("--config", metavar="FILE", help="Settings as TOML, one table per data set. Flags win.")
def run(config: str | None, **flags: Any) -> None:
    """Run the pipeline once and publish forecasts, orders and a report.

    SOURCE is a CSV or Parquet table of unique_id, ds, y and optionally in_stock. Without it, the demo runs.
    """
    try:
        values = read_config(Path(config), flags["name"]) if config else {}
        values.update({key: value for key, value in flags.items() if value is not None})
        settings = make_settings(values)
        from flows.terminal import run_once

        run_once(settings)
    except (InputError, NoModelError, ServiceError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILED)
