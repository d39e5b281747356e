"""A cold night on all of M5 and on noisy copies of it: time, memory, and what the report takes."""

import json
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from holdout import parser
from measuring import NIGHTCAST, measure
from playwright.sync_api import sync_playwright
from tiling import tile

options = parser(__doc__)
options.add_argument("--times", type=int, nargs="*", default=[1, 10], help="the sizes, in copies of the panel")
arguments = options.parse_args()


def seconds_to_open(report: Path) -> tuple[float, float]:
    """Until the page can be used, and until every plot is drawn."""
    flags = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        started = time.perf_counter()
        page.goto(report.as_uri())
        loaded = time.perf_counter() - started
        page.wait_for_selector("body[data-drawn]")
        return loaded, time.perf_counter() - started


for times in arguments.times:
    with TemporaryDirectory() as folder:
        source = arguments.data.absolute() / "panels" / "m5_all.parquet"
        source = source if times == 1 else tile(source, times, Path(folder, "tiled.parquet"))
        run = measure([NIGHTCAST, "run", source, "--name", "m5", "--on-hand", "5", "--lead-time", "7"], folder)
        latest = Path(folder, "nightcast-data/published/m5/latest")
        record, report = json.loads((latest / "run.json").read_text()), latest / "report.html"
        print(f"{times}x: {run.seconds:.0f} s, {run.peak_gb:.2f} GB, champion {record['champion']}")
        print("  seconds by stage:", record["seconds"])
        share = record["seconds"]["report"] / run.seconds
        print(f"  the report: {report.stat().st_size / 1e6:.1f} MB, {share:.1%} of the run")
        print(
            "  it opens in {:.1f} s, and has drawn its plots after {:.1f} s".format(*seconds_to_open(report)),
            flush=True,
        )
