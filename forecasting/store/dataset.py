"""A named data set's place in the home folder."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from forecasting.errors import InputError
from forecasting.problem import Problem
from forecasting.store.history import describe_history, read_manifest
from forecasting.store.versions import Versions

DATE_IN_NAME = re.compile(r"(?<!\d)((19|20)\d\d[-_.]?[wW]?[0-5]\d([-_.]?[0-3]\d)?|\d\d[-_.]?\d\d[-_.]?20\d\d)(?!\d)")


@dataclass(frozen=True)
class Dataset:
    home: Path
    name: str

    @property
    def history(self) -> Versions:
        return Versions(self.home / "history" / self.name)

    @property
    def tuning(self) -> Versions:
        return Versions(self.home / "tuning" / self.name)

    @property
    def published(self) -> Versions:
        return Versions(self.home / "published" / self.name)


def find_dataset(problem: Problem) -> Dataset:
    """Settle the name, and check that the home folder can take it. Nothing is written."""
    settings = problem.settings
    home = settings.home.expanduser().absolute()
    nearest = next(folder for folder in (home, *home.parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"--home {settings.home}: {nearest} is not a folder that can be written to.")
    if re.search(r"\?|%[0-9a-fA-F]{2}", str(home)):
        raise InputError(f"--home {home}: a '?' or a code like '%20' in the path would break the databases' addresses.")

    dataset = Dataset(home, settings.name or _default_name(settings.source))
    stored, new = read_manifest(dataset.history), describe_history(problem)
    if stored and not settings.name and all(stored[key] != new[key] for key in ("source", "fingerprint")):
        raise InputError(
            f"{settings.source or 'The demo'}: the data set {dataset.name!r} came from "
            f"{stored['source'] or 'the demo'}. Pass --name {dataset.name} if this is the same one, or another name."
        )
    return dataset


def _default_name(source: Path | None) -> str:
    if source is None:
        return "demo"
    if DATE_IN_NAME.search(source.stem):
        raise InputError(f"{source}: the file's name holds a date, so it cannot name a data set. Pass --name.")
    return re.sub(r"[^\w.-]+", "_", source.stem).strip("._-")[:100] or "sales"
