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
from forecasting.data.records import NO_DAYS, Records, join_records
from forecasting.data.sources.address import scheme
from forecasting.data.transactions import Transactions
from forecasting.errors import InputError
from forecasting.store.changes import changes_between, with_changes
from forecasting.store.checksums import add_file, verify
from forecasting.store.naming import url_identity
from forecasting.store.versions import Versions, new_version, read_json, write_json

HISTORY_FORMAT = 2
MANIFEST, CHANGES = "history.json", "changes.parquet"
LINES, CHANGED_LINES = "lines.parquet", "changed_lines.parquet"
WHOLE_STATES, EXPORTS_KEPT = 3, 5_000
WAY_BACK = (
    "`nightcast history` lists the states, and `nightcast restore STATE` goes back to one; then give the later sales "
    "again. If there is no other state, copy this one from a backup, or give all the sales under another --name."
)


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
    if (manifest := read_json(history.root / version / MANIFEST, HISTORY_FORMAT, WAY_BACK)) is None:
        raise InputError(f"{history.root / version / MANIFEST}: the file is missing. {WAY_BACK}")
    verify(history.root / version, MANIFEST, WAY_BACK)
    return State(version, _from_format_1(manifest) if manifest["format_version"] == 1 else manifest)


def _from_format_1(manifest: dict[str, Any]) -> dict[str, Any]:
    """It kept no lines, said only in words that its source had them, and showed a URL's parameters."""
    habits = manifest.get("habits", {})
    had_lines = any(line.startswith("Layout: transaction lines") for line in manifest.get("summary", ()))
    urls = {key: url_identity(url) for key in ("source", "read_from") if scheme(url := manifest.get(key) or "")}
    return {**manifest, **urls, "habits": {**habits, "of_lines": list(habits.get("spellings", ())) * had_lines}}


def read_stored(history: Versions, state: State) -> Stored:
    """An old state may hold only its changes, which are then applied to the states before it."""
    habits = Habits(**state.manifest.get("habits", {}))
    whole, *later = _chain(history, state, f"{habits.kind}.parquet", CHANGES)
    records = _read_rows(history.root / whole.version / f"{habits.kind}.parquet").gathered(whole.version)
    for one in later:
        records = with_changes(records, _read_rows(history.root / one.version / CHANGES).gathered(one.version))
    exports = tuple(state.manifest.get("exports", "").split())
    transactions = Transactions(_read_lines(history, state), exports, _dates(state, "unfinished_dates"))
    return Stored(records.with_partial(_dates(state, "partial_dates")), habits, transactions=transactions)


def _read_lines(history: Versions, state: State) -> Records | None:
    if not state.manifest.get("lines"):
        return None
    whole, *later = _chain(history, state, LINES, CHANGED_LINES)
    lines = _read_rows(history.root / whole.version / LINES)
    for one in later:
        parts = (
            Transactions(lines).without(_dates(one, "changed_dates")),
            _read_rows(history.root / one.version / CHANGED_LINES),
        )
        lines = join_records([part for part in parts if part])
    return lines


def _chain(history: Versions, state: State, whole: str, changes: str) -> list[State]:
    """From the nearest state that has the file `whole`, through those with only its `changes`, to `state`."""
    chain = [state]
    while not (path := history.root / chain[0].version / whole).exists():
        previous = chain[0].manifest.get("previous")
        if not path.with_name(changes).exists() or not previous or not (earlier := read_state(history, previous)):
            raise InputError(f"{path}: the file is missing. {WAY_BACK}")
        chain.insert(0, earlier)
    return chain


def _dates(state: State, key: str) -> np.ndarray:
    return np.array(state.manifest.get(key, []), "datetime64[D]")


def write_state(history: Versions, stored: Stored, before: Stored | None, **more: Any) -> str:
    """`before` is the current state."""
    records, transactions, version = stored.records, stored.transactions, new_version()
    lines, earlier = transactions.lines, before.transactions if before else Transactions()
    changed = transactions.dates_unlike(earlier) if earlier.lines else NO_DAYS
    manifest = {
        "format_version": HISTORY_FORMAT,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "previous": history.current,
        "rows": len(records),
        "dates": records.dates[[0, -1]].astype(str).tolist(),
        "partial_dates": records.partial.astype(str).tolist(),
        "unfinished_dates": transactions.unfinished.astype(str).tolist(),
        "lines": len(lines or ()),
        "changed_dates": changed.astype(str).tolist(),  # on which its lines differ from those before
        "exports": " ".join(transactions.exports[-EXPORTS_KEPT:]),
        "habits": asdict(stored.habits),
        **more,
    }
    with history.write(version) as folder:
        _write_rows(folder / f"{stored.habits.kind}.parquet", records)
        changes = changes_between(before.records, records) if before else None
        if changes is not None and 0 < len(changes) < len(records):
            _write_rows(folder / CHANGES, changes)
        if lines:
            _write_rows(folder / LINES, lines)
        if lines and earlier.lines:
            _write_rows(folder / CHANGED_LINES, lines.on_dates(np.isin(lines.dates, changed)))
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
            if (history.root / version / CHANGED_LINES).exists():
                history.drop_file(version, LINES)


def _write_rows(path: Path, records: Records) -> None:
    schema = pa.schema(
        {"unique_id": pa.string(), "ds": pa.timestamp("s"), **dict.fromkeys(records.columns, pa.float64())}
    )
    with pyarrow.parquet.ParquetWriter(path, schema, store_schema=False, compression="zstd") as file:
        for piece in records.pieces():
            file.write(pa.Table.from_pandas(records.to_frame(piece), preserve_index=False).cast(schema))


def _read_rows(path: Path) -> Records:
    verify(path.parent, path.name, WAY_BACK)
    try:
        rows = pyarrow.parquet.read_table(path, read_dictionary=["unique_id"]).to_pandas()
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path}: the file is damaged: {error}. {WAY_BACK}") from error
    written = rows.pop("unique_id").array
    order, ids = same_looking(written.categories.to_series())
    steps, dates = pd.factorize(rows.pop("ds"))
    columns = {name: values.to_numpy(np.float64) for name, values in rows.items()}
    items = pd.Categorical.from_codes(order[written.codes], ids)
    return Records.of_lines(items, dates.to_numpy("datetime64[D]"), steps, columns)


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
            add_file(whole.with_suffix(".draft"), whole)
        history.point_to(version)
    return state
