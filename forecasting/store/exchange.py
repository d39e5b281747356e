"""How jobs and results travel between a night's machines. Series go through the store, as Parquet.

The rest is pickled, as Dask does with everything. No pickle is ever stored.
"""

import io
import pickle
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet

from forecasting.data.panel import Panel
from forecasting.models.base import Forecaster
from forecasting.store.dataset import Dataset

GRIDS = ("sales", "in_stock", "closed", "days")
KNOWN = "known/"


class Exchange:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._written: WeakKeyDictionary[Panel, str] = WeakKeyDictionary()

    @staticmethod
    @contextmanager
    def of(dataset: Dataset) -> Iterator["Exchange"]:
        """Within a turn. What a killed night left goes too."""
        folder = f"{dataset.bucket.url if dataset.bucket else dataset.home}/exchange/{dataset.name}"
        try:
            yield Exchange(folder)
        finally:
            system, path = fsspec.url_to_fs(folder, use_listings_cache=False)
            with suppress(OSError):
                system.rm(path, recursive=True)

    def packed(self, job: Any) -> bytes:
        return _Packer(self).pack(job)

    @staticmethod
    def returned(result: Any) -> bytes:
        return _Packer(None).pack(result)

    def written(self, panel: Panel) -> str:
        """A row per series, with a list for each of its grids."""
        if panel not in self._written:
            grids = {name: getattr(panel, name) for name in GRIDS if hasattr(panel, name)}
            grids |= {KNOWN + name: values for name, values in panel.known.items()}
            columns = {
                name: pa.FixedSizeListArray.from_arrays(grid.ravel(), grid.shape[1]) for name, grid in grids.items()
            }
            url = f"{self.folder}/{secrets.token_hex(8)}.parquet"
            with fsspec.open(url, "wb", expand=False) as file:
                pyarrow.parquet.write_table(pa.table({"unique_id": panel.ids, **columns}), file, compression="zstd")
            self._written[panel] = url
        return self._written[panel]


def unpacked(parcel: bytes) -> Any:
    return pickle.loads(parcel)


class _Packer(pickle.Pickler):
    def __init__(self, exchange: Exchange | None) -> None:
        self.exchange, self.file = exchange, io.BytesIO()
        super().__init__(self.file, protocol=5)

    def pack(self, content: Any) -> bytes:
        self.dump(content)
        return self.file.getvalue()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Forecaster):  # as plain arrays, which load on any device
            return Forecaster.unpack, value.pack()
        if isinstance(value, Panel) and self.exchange:
            bare: dict[str, Any] = {name: None for name in ("ids", *GRIDS) if hasattr(value, name)}
            return _read_panel, (self.exchange.written(value), pickle.dumps(replace(value, known={}, **bare)))
        return NotImplemented


@lru_cache(maxsize=2)  # so that the models on one worker share the training panel's inputs
def _read_panel(url: str, rest: bytes) -> Panel:
    with fsspec.open(url, "rb", expand=False) as file:
        table = pyarrow.parquet.read_table(file).combine_chunks()
    ids, table = table["unique_id"].to_numpy(), table.drop_columns("unique_id")
    grids: dict[str, Any] = {
        name: np.array(column.chunk(0).values.to_numpy(zero_copy_only=False)).reshape(len(ids), -1)
        for name, column in zip(table.column_names, table.columns, strict=True)
    }
    known = {name.removeprefix(KNOWN): grids.pop(name) for name in list(grids) if name.startswith(KNOWN)}
    return replace(pickle.loads(rest), ids=ids, known=known, **grids)
