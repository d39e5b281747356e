"""What a night leaves for the next, in a folder named after its run."""

import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from forecasting.models.base import Forecaster
from forecasting.models.ensemble import Ensemble
from forecasting.models.forecast import Forecast
from forecasting.store.arrays import read_arrays, write_arrays
from forecasting.store.checksums import verify
from forecasting.store.versions import read_json, write_json
from forecasting.upkeep.memory import Card, Memory, Piece

MEMORY_FORMAT = 1
CARD, MARKS, BACKTESTED = "memory.json", "marks.parquet", "backtested"
FIELDS = tuple(Forecast.__dataclass_fields__)


class StoredModels(Mapping[str, Forecaster]):
    """Each is read when it is asked for."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.names = folder, sorted(path.name for path in folder.glob("*"))

    def __getitem__(self, name: str) -> Forecaster:
        return Forecaster.load(self.folder / name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


def write_memory(folder: Path, memory: Memory) -> None:
    for name, model in memory.models.items():
        model.save(folder / name)
    if isinstance(memory.backtested, StoredModels) and memory.backtested:
        shutil.copytree(memory.backtested.folder, folder / BACKTESTED, copy_function=os.link)
    else:
        for name, model in memory.backtested.items():
            model.save(folder / BACKTESTED / name)
    pieces = {"backtest": memory.backtest, "rehearsal": memory.rehearsal}
    pieces |= {f"ahead-{piece.last_day}": piece for piece in memory.ahead}
    for stem, piece in pieces.items():
        if piece:
            _write_piece(folder / f"{stem}.safetensors.zst", piece)
    memory.marks.to_parquet(folder / MARKS)
    write_json(folder / CARD, {"format_version": MEMORY_FORMAT, "models": list(memory.models), **asdict(memory.card)})


def read_memory(folder: Path) -> Memory | None:
    verify(folder, "**/*", "The next run trains the models afresh.")
    if (card := read_json(folder / CARD, MEMORY_FORMAT)) is None:
        return None
    del card["format_version"]
    models = {name: Forecaster.load(folder / name) for name in card.pop("models")}
    for model in models.values():
        if isinstance(model, Ensemble):  # each member is refreshed once, as a competitor
            model.members = [models.get(member.name, member) for member in model.members]
    pieces = {path.name.partition(".")[0]: _read_piece(path) for path in sorted(folder.glob("*.zst"))}
    backtest, rehearsal = pieces.pop("backtest"), pieces.pop("rehearsal", None)
    marks, backtested = pd.read_parquet(folder / MARKS), StoredModels(folder / BACKTESTED)
    return Memory(Card(**card), marks, models, backtest, rehearsal, list(pieces.values()), backtested)


def _write_piece(path: Path, piece: Piece) -> None:
    if piece.file:  # it never changes, so nights share one copy
        return path.hardlink_to(piece.file)
    arrays = {f"{name}/{key}": getattr(one, key) for name, one in piece.forecasts.items() for key in FIELDS}
    return write_arrays(path, {**arrays, "ids": piece.ids, "days": piece.days})


def _read_piece(path: Path) -> Piece:
    arrays = read_arrays(path)
    ids, days = arrays.pop("ids"), arrays.pop("days")
    names = np.unique([key.partition("/")[0] for key in arrays]).tolist()
    return Piece(ids, days, {name: Forecast(*(arrays[f"{name}/{key}"] for key in FIELDS)) for name in names}, path)
