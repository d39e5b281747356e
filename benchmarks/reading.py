"""Reading transaction lines, beside a bare pyarrow read and group-by. Each is timed in a process of its own."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

REPEATS = 3
FILES = ("dates.csv", "timestamps.csv", "european.csv", "dates.parquet")


def write_lines(path: Path, lines: int) -> None:
    """Three years of a till's lines in time order, with an item for every 2,000 of them."""
    rng = np.random.default_rng(0)
    moments = pa.array(np.datetime64("2021-01-01", "s") + np.sort(rng.integers(0, 1095 * 86_400, lines)))
    items = (rng.random(lines) ** 2 * lines / 2_000).astype(int)
    columns = {
        "date": moments if path.stem == "timestamps" else moments.cast(pa.date32()),
        "receipt": np.arange(lines) // 3,
        "sku": pc.binary_join_element_wise("SKU-", pa.array(items).cast(pa.string()), ""),
        "qty": rng.geometric(0.5, lines) * np.where(rng.random(lines) < 0.01, -1, 1),
        "price": items % 2_000 / 100,
    }
    if path.suffix == ".parquet":
        return pyarrow.parquet.write_table(pa.table(columns), path)
    if european := path.stem == "european":
        columns["date"] = pc.strftime(moments, "%d.%m.%Y")
        columns["qty"] = pc.replace_substring(pa.array(columns["qty"] / 2).cast(pa.string()), ".", ",")
    options = pyarrow.csv.WriteOptions(delimiter=";" if european else ",", quoting_style="none", quoting_header="none")
    return pyarrow.csv.write_csv(pa.table(columns), path, options)


def bare(path: Path) -> None:
    if path.suffix == ".parquet":
        table = pyarrow.parquet.read_table(path)
    else:
        european = path.stem == "european"
        parse = pyarrow.csv.ParseOptions(delimiter=";" if european else ",")
        convert = pyarrow.csv.ConvertOptions(decimal_point="," if european else ".")
        table = pyarrow.csv.read_csv(path, parse_options=parse, convert_options=convert)
    if path.stem == "timestamps":
        table = table.set_column(0, "date", table["date"].cast(pa.date32()))
    table.group_by(["sku", "date"]).aggregate([("qty", "sum")])


def measure(reader: str, path: Path) -> tuple[float, float]:
    """The best seconds without imports, and the peak memory in MB."""
    command = [sys.executable, __file__, "--one", reader, str(path)]
    runs = [subprocess.run(command, check=True, capture_output=True).stdout.split() for _ in range(REPEATS)]
    return min((float(seconds), float(memory)) for seconds, memory in runs)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--lines", type=int, nargs="+", default=[1_000_000, 10_000_000])
parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
arguments = parser.parse_args()
if arguments.one:
    import clevercsv  # noqa: F401
    import pyarrow.acero

    import forecasting
    import forecasting.data.sales
    import forecasting.settings

    started = time.perf_counter()
    {"bare": bare, "nightcast": forecasting.inspect, "write": lambda path: write_lines(path, arguments.lines[0])}[
        arguments.one[0]
    ](Path(arguments.one[1]))
    print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    sys.exit()

print("| file | lines | pyarrow | Nightcast | ratio | memory, pyarrow | memory, Nightcast |\n" + "|---" * 7 + "|")
for name in FILES:
    for lines in arguments.lines:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, name)
            # In a child, whose memory the later ones do not inherit as their peak.
            write = [sys.executable, __file__, "--lines", str(lines), "--one", "write", str(path)]
            subprocess.run(write, check=True, capture_output=True)
            (theirs, their_memory), (ours, our_memory) = measure("bare", path), measure("nightcast", path)
        times = f"{theirs:.2f} s | {ours:.2f} s | {ours / theirs:.2f}"
        print(f"| {name} | {lines:,} | {times} | {their_memory:,.0f} MB | {our_memory:,.0f} MB |", flush=True)
