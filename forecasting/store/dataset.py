"""A named data set's place in the home folder."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from forecasting.errors import InputError
from forecasting.settings import Place
from forecasting.store.versions import Versions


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

    @property
    def memories(self) -> Versions:
        return Versions(self.home / "models" / self.name)

    @property
    def upkeep(self) -> Path:
        return self.home / "upkeep" / self.name

    @property
    def what_ifs(self) -> Versions:
        return Versions(self.home / "what-if" / self.name)


def writable_home(place: Place) -> Path:
    """Checked, but not made."""
    home = place.home.expanduser().absolute()
    nearest = next(folder for folder in (home, *home.parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"--home {place.home}: {nearest} is not a folder that can be written to.")
    if re.search(r"\?|%[0-9a-fA-F]{2}", str(home)):
        raise InputError(f"--home {home}: a '?' or a code like '%20' in the path would break the databases' addresses.")
    return home


def names_in(home: Path, shelf: str) -> list[str]:
    """The data sets that have a `history`, or something `published`."""
    return sorted(folder.name for folder in home.glob(f"{shelf}/*") if Versions(folder).current)


def existing_dataset(place: Place, shelf: str) -> Dataset:
    """The one that is named, or the only one."""
    home = place.home.expanduser().absolute()
    if not (names := names_in(home, shelf)):
        what = "published" if shelf == "published" else "stored"
        raise InputError(f"{home}: nothing is {what} here. Use `nightcast run` first, or another --home.")
    name = place.name or (names[0] if len(names) == 1 else None)
    if name is None or name not in names:
        raise InputError(f"{home}: pass --name with one of its data sets: {', '.join(names)}.")
    return Dataset(home, name)
