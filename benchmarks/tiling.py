"""A larger panel, from noisy copies of a real one."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.parquet


def tile(source: Path, times: int, out: Path) -> Path:
    """Each copy's ids get a suffix, and its sales are Poisson draws around the real ones."""
    table, rng = pyarrow.parquet.read_table(source, columns=["unique_id", "ds", "y"]), np.random.default_rng(0)
    ids, sold = table["unique_id"].cast(pa.string()), table["y"].to_numpy()
    schema = table.schema.set(0, pa.field("unique_id", pa.string())).remove_metadata()
    with pyarrow.parquet.ParquetWriter(out, schema, compression="zstd") as writer:
        for copy in range(times):
            named = pyarrow.compute.binary_join_element_wise(ids, str(copy), "-")
            writer.write(pa.table([named, table["ds"], rng.poisson(sold).astype(sold.dtype)], schema=schema))
    return out
