"""The `nightcast` command. Heavy imports wait until a command needs them, so that --help answers at once."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from pydantic import BaseModel

from flows.screen import echo
from forecasting.errors import CheckError, InputError, NoModelError, ServiceError
from forecasting.settings import PATHS, Ingest, Kind, Place, Settings, WhatIf, make_settings, read_config

BAD_INPUT, FAILED = 2, 1
METAVARS = {
    **dict.fromkeys(PATHS, "FILE"),
    **dict.fromkeys(
        ("horizon", "seed", "lead_time", "review_period", "retrain_every", "max_age", "tune_seconds", "lags", "epochs"),
        "N",
    ),
    **dict.fromkeys(
        ("holding_cost", "stockout_cost", "dropout", "hidden_rule", "fill_rate", "waste_cost", "unit_cost"), "X"
    ),
    **dict.fromkeys(("holding_rate", "price"), "X"),
    **dict.fromkeys(("moq", "pack_size", "min_stock", "on_hand", "shelf_life"), "N"),
    **dict.fromkeys(("as_of", "start", "end"), "DATE"),
    "kind": "sales|prices",
    "order_days": "DAYS",
    "home": "DIR",
    **dict.fromkeys(("models", "tickers", "id_columns", "value_column"), "A,B"),
    **dict.fromkeys(("date_column", "sheet", "encoding", "calendar", "timezone"), "NAME"),
    "query": "SQL",
    **dict.fromkeys(("webhook", "dask", "store"), "URL"),
    "device": "auto|cpu|cuda",
    "freq": "D|W|M",
    "week_start": "DAY",
}


def _setting_flags(kind: type[BaseModel], with_defaults: bool = True) -> list[click.Parameter]:
    flags: list[click.Parameter] = []
    for key, field in kind.model_fields.items():
        flag, text = key.replace("_", "-"), field.description or ""
        if not with_defaults and key != "home":
            text = text.partition(" Default:")[0]
        if key == "source":
            flags.append(click.Argument([key], nargs=-1, metavar="[SOURCE]"))
        elif field.annotation in (bool, bool | None):
            flags.append(click.Option([f"--{flag}/--no-{flag}"], default=None, help=text))
        else:
            flags.append(click.Option([f"--{flag}"], metavar=METAVARS.get(key), help=text))
    return flags


config_flag = click.option("--config", metavar="FILE", help="Settings as TOML, one table per data set. Flags win.")


@click.group()
@click.version_option(package_name="nightcast")
def main() -> None:
    """Forecast sales every night, and order with the model that earns it."""


@main.command(params=_setting_flags(Settings))
@config_flag
def run(config: str | None, **flags: Any) -> None:
    """Run the pipeline once and publish forecasts, orders and a report.

    SOURCE is your sales or prices: a CSV, Excel or Parquet file, a folder, a quoted pattern, a URL, or a database's
    address with --query. It is added to the data set's stored history. Without it or --tickers, the history of --name
    is used, or the demo.
    """
    with _exit_on_error():
        settings = _settings(Settings, config, flags)
        from flows.terminal import run_once

        run_once(settings)


@main.command(params=[flag for flag in _setting_flags(Ingest) if flag.name not in ("replace", "new_items", "store")])
@click.option("--out", metavar="FILE", help="Write the clean table, as .parquet or .csv.")
@config_flag
def inspect(config: str | None, out: str | None, **flags: Any) -> None:
    """Say how SOURCE is read. Nothing is stored."""
    with _exit_on_error():
        settings = _settings(Ingest, config, flags)
        from flows.history import show_reading

        show_reading(settings, out)


@main.command(params=_setting_flags(Ingest))
@config_flag
def ingest(config: str | None, **flags: Any) -> None:
    """Add SOURCE to the stored history, with no training."""
    with _exit_on_error():
        settings = _settings(Ingest, config, flags)
        from flows.history import store_source

        store_source(settings)


@main.command(params=_setting_flags(Place))
def history(**flags: Any) -> None:
    """List the stored states of a data set's sales."""
    with _exit_on_error():
        from flows.history import list_states

        list_states(make_settings(Place, _given(flags)))


@main.command(params=_setting_flags(Place))
@click.argument("state", required=False)
def restore(state: str | None, **flags: Any) -> None:
    """Undo the latest ingest, or go to STATE. No state is deleted."""
    with _exit_on_error():
        from flows.history import restore_state

        restore_state(make_settings(Place, _given(flags)), state)


@main.command(params=_setting_flags(Place)[:1])
@click.option("--config", metavar="FILE", help="The data sets. Default: ./nightcast.toml, or else the demo.")
@click.option("--prefect-port", type=click.IntRange(1, 65_535), default=4200, show_default=True, metavar="N")
@click.option("--mlflow-port", type=click.IntRange(1, 65_535), default=5000, show_default=True, metavar="N")
def serve(config: str | None, prefect_port: int, mlflow_port: int, **flags: Any) -> None:
    """Run every data set each night, and serve the Prefect and MLflow UIs on loopback."""
    with _exit_on_error():
        from flows.serve import serve

        path = Path(config or "nightcast.toml")
        serve(make_settings(Place, _given(flags)), path if config or path.exists() else None, prefect_port, mlflow_port)


@main.command(params=_setting_flags(Place, with_defaults=False))
def status(**flags: Any) -> None:
    """Show each data set's last success, data age, champion and live accuracy. Exits 1 if something is wrong."""
    with _exit_on_error():
        from flows.status import show_status

        sys.exit(0 if show_status(make_settings(Place, _given(flags))) else FAILED)


@main.command(params=_setting_flags(Place, with_defaults=False))
@click.argument("run", required=False)
@click.option("--release", is_flag=True, help="Only end an earlier rollback's hold on the champion.")
def rollback(run: str | None, release: bool, **flags: Any) -> None:
    """Go back to the previous publication and its champion, or to those of RUN. That champion then stays."""
    with _exit_on_error():
        from flows.status import roll_back

        roll_back(make_settings(Place, _given(flags)), run, release)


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


@main.command(params=_setting_flags(Place, with_defaults=False))
@click.option("--item", "items", multiple=True, metavar="ID", help="An item or ticker; repeat it for more.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Default: a file in HOME/reports/NAME/.")
def report(items: tuple[str, ...], out: Path | None, **flags: Any) -> None:
    """Render the report's detail for any item of the latest publication. With no --item, say where the report is."""
    with _exit_on_error():
        place = make_settings(Place, _given(flags))
        if out and (not items or out.suffix.lower() not in (".html", ".htm") or not out.parent.is_dir()):
            raise InputError(f"--out {out}: give an --item, and a name that ends in .html in a folder that exists.")
        if items:
            from forecasting.store.item_report import write_item_report

            path = write_item_report(place, list(items), out)
        else:
            from forecasting.store.dataset import existing_dataset

            path = existing_dataset(place, "published").published.latest / "report.html"
        echo(f"Report: {path}")


def _settings(kind: type[Kind], config: str | None, flags: dict[str, Any]) -> Kind:
    source, *more = flags["source"] or [None]
    if more:
        raise InputError("Give one SOURCE. For several files, name their folder or put the pattern in quotes.")
    values = read_config(Path(config), flags["name"]) if config else {}
    own = {key: value for key, value in values.items() if key in kind.model_fields}
    return make_settings(kind, own | _given({**flags, "source": source}))


def _given(flags: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in flags.items() if value is not None}


@contextmanager
def _exit_on_error() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        echo("Error: there is not enough memory for this data set.", err=True)
        sys.exit(FAILED)
    except (InputError, CheckError, NoModelError, ServiceError, OSError) as error:
        echo(f"Error: {error}", err=True)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILED)
