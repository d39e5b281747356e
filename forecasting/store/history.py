"""A data set's sales or prices at their source's grain, as a state for each ingest that changed them."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from forecasting.data.reading.habits import Habits
from forecasting.data.reading.ids import same_looking
from forecasting.data.reading.source import Stored
from forecasting.data.records import Records
from forecasting.errors import InputError
from forecasting.store.changes import changes_between, with_changes
from forecasting.store.versions import Versions, new_version, read_json, write_json

HISTORY_FORMAT = 1
MANIFEST, CHANGES = "history.json", "changes.parquet"
WHOLE_STATES = 3
WAY_BACK = "`nightcast history` lists the states, and `nightcast restore STATE` goes back to one."


@dataclass(frozen=True)
class State:
    version: str
    manifest: dict[str, Any]

    def describe(self) -> str:
        dates = " to ".join(self.manifest.get("dates", ()))
        return f"{self.version}  {self.manifest['rows']:>11,} rows  {dates}  {self.manifest.get('read_from') or ''}"


def read_state(history: Versions, version: str | None = None) -> State | None:
    if (version := version or history.current) is None:
        return None
    if (manifest := read_json(history.root / version / MANIFEST, HISTORY_FORMAT)) is None:
        raise InputError(f"{history.root / version / MANIFEST}: the file is missing. {WAY_BACK}")
    return State(version, manifest)


def read_stored(history: Versions, state: State) -> Stored:
    """An old state may hold only its changes, which are then applied to the states before it."""
    habits, chain = Habits(**state.manifest.get("habits", {})), [state]
    while not (whole := history.root / chain[-1].version / f"{habits.kind}.parquet").exists():
        previous = chain[-1].manifest.get("previous")
        if not whole.with_name(CHANGES).exists() or not previous or not (earlier := read_state(history, previous)):
            raise InputError(f"{whole}: the file is missing. {WAY_BACK}")
        chain.append(earlier)
    records = _read_rows(whole)
    for later in reversed(chain[:-1]):
        records = with_changes(records, _read_rows(history.root / later.version / CHANGES))
    return Stored(records.with_partial(np.array(state.manifest.get("partial_dates", []), "datetime64[D]")), habits)


def write_state(history: Versions, stored: Stored, before: Stored | None, **more: Any) -> str:
    """`before` is the current state."""
    records, version = stored.records, new_version()
    manifest = {
        "format_version": HISTORY_FORMAT,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "previous": history.current,
        "rows": len(records),
        "dates": records.dates[[0, -1]].astype(str).tolist(),
        "partial_dates": records.partial.astype(str).tolist(),
        "habits": asdict(stored.habits),
        **more,
    }
    with history.write(version) as folder:
        _write_rows(folder / f"{stored.habits.kind}.parquet", records)
        changes = changes_between(before.records, records) if before else None
        if changes is not None and 0 < len(changes) < len(records):
            _write_rows(folder / CHANGES, changes)
        write_json(folder / MANIFEST, manifest)
    return version


def compact(history: Versions) -> None:
    """Old states keep only their changes. The current one and the newest few stay whole."""
    with history.lock():
        history.clear_drafts()
        for version in set(history.names()[:-WHOLE_STATES]) - {history.current}:
            if (history.root / version / CHANGES).exists():
                for kind in ("sales", "prices"):
                    history.drop_file(version, f"{kind}.parquet")


def _write_rows(path: Path, records: Records) -> None:
    schema = pa.schema(
        {"unique_id": pa.string(), "ds": pa.timestamp("s"), **dict.fromkeys(records.columns, pa.float64())}
    )
    with pyarrow.parquet.ParquetWriter(path, schema, store_schema=False, compression="zstd") as file:
        for piece in records.pieces():
            file.write(pa.Table.from_pandas(records.to_frame(piece), preserve_index=False).cast(schema))


def _read_rows(path: Path) -> Records:
    try:
        rows = pyarrow.parquet.read_table(path, read_dictionary=["unique_id"]).to_pandas()
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path}: the file is damaged: {error}. {WAY_BACK}") from error
    written = rows.pop("unique_id").array
    order, ids = same_looking(written.categories.to_series())
    steps, dates = pd.factorize(rows.pop("ds"))
    columns = {name: values.to_numpy(np.float64) for name, values in rows.items()}
    items = pd.Categorical.from_codes(order[written.codes], ids)
    return Records.of_lines(items, dates.to_numpy("datetime64[D]"), steps, columns).gathered(str(path))


def restore(history: Versions, version: str | None) -> State:
    """Go back to the state before the latest ingest, or to `version`. No state is deleted."""
    with history.lock():
        current = None if version else read_state(history)
        version = version or (current.manifest.get("previous") if current else None)
        if version is None:
            raise InputError(f"{history.root}: there is no state before the current one.")
        if version not in history.names() or not (state := read_state(history, version)):
            raise InputError(f"{history.root}: there is no state {version!r}. `nightcast history` lists them.")
        stored = read_stored(history, state)
        if not (whole := history.root / version / f"{stored.habits.kind}.parquet").exists():
            _write_rows(whole.with_suffix(".draft"), stored.records)
            whole.with_suffix(".draft").rename(whole)
        history.point_to(version)
    return state
