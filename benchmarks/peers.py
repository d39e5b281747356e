"""Nightcast beside its peers, one after the other on the same data and cores: loss, seconds and peak memory."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from holdout import HORIZONS, ROOT, hold_out, parser
from measuring import measure, night

NETWORKS = ("mlp", "rnn", "lstm", "transformer", "informer")
PEERS = ("nhits", "lightgbm", "autoets", "chronos")
PARTS = ("nights", "networks", *PEERS)

options = parser(__doc__)
options.add_argument("--panels", nargs="*", choices=HORIZONS, default=["m5", "walmart"])
options.add_argument("--only", nargs="*", choices=PARTS, default=PARTS)
options.add_argument("--large", action="store_true", help="also a cold night on all of M5")
options.add_argument("--peers", type=Path, default=ROOT / ".venv-peers", help="made by `make peers`")
arguments = options.parse_args()
rows = {}


def note(panel: str, who: str, what: str, figures: dict) -> None:
    rows[panel, who, what] = figures
    print(panel, who, what, figures, file=sys.stderr, flush=True)


def in_process(python: Path | str, script: str, panel: str, model: str) -> dict:
    """Its seconds leave out its imports and the reading of the data."""
    run = measure([python, ROOT / "benchmarks" / script, "--data", arguments.data, panel, model])
    return {**json.loads(run.printed.splitlines()[-1]), "peak_gb": run.peak_gb}


for panel in arguments.panels:
    if "nights" in arguments.only:
        with TemporaryDirectory() as folder:
            note(panel, "nightcast", "cold night", night(folder, hold_out(arguments.data, panel), panel))
            # The next night has one more period, and so one fewer to be scored on.
            note(panel, "nightcast", "warm night", night(folder, hold_out(arguments.data, panel).next_night(), panel))
    for peer in (peer for peer in PEERS if peer in arguments.only):
        note(panel, "peer", peer, in_process(arguments.peers / "bin" / "python", "peer.py", panel, peer))
    for network in NETWORKS if "networks" in arguments.only else ():
        note(panel, "nightcast", network, in_process(sys.executable, "one_model.py", panel, network))
        note(panel, "peer", network, in_process(arguments.peers / "bin" / "python", "peer.py", panel, network))
if arguments.large:
    with TemporaryDirectory() as folder:
        note("m5_all", "nightcast", "cold night", night(folder, hold_out(arguments.data, "m5_all"), "m5_all"))

table = pd.DataFrame.from_dict(rows, orient="index")
if unit := rows.get(("m5", "peer", "nhits")):
    table["in_P"] = table["seconds"] / unit["seconds"]
table["times_as_fast"] = [
    rows[panel, "peer", what]["fit_seconds"] / own["fit_seconds"] if who == "nightcast" and what in NETWORKS else None
    for (panel, who, what), own in rows.items()
]
shown = ["wql", "fit_seconds", "seconds", "peak_gb", "in_P", "times_as_fast", "scaled", "champion"]
print(table.filter(shown).round(4).astype(object).fillna("").to_string())
print("P is the time of the peer NHITS on m5. A scaled time is from 20 of the 1,000 steps, and has no loss.")
