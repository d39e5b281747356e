"""A named data set's place in the home folder."""

import os
import re
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from forecasting.errors import InputError
from forecasting.settings import Place
from forecasting.store.bucket import Bucket
from forecasting.store.versions import Versions, read_json, replace_json

STORE_FORMAT, STORE = 1, "store.json"
SHELVES = ("history", "tuning", "models", "published")  # what a bucket holds


@dataclass(frozen=True)
class Dataset:
    home: Path
    name: str

    @property
    def bucket(self) -> Bucket | None:
        return _bucket_of(self.home)

    def shelf(self, shelf: str) -> Versions:
        return Versions(self.home / shelf / self.name, (bucket := self.bucket) and bucket / shelf / self.name)

    @property
    def history(self) -> Versions:
        return self.shelf("history")

    @property
    def tuning(self) -> Versions:
        return self.shelf("tuning")

    @property
    def published(self) -> Versions:
        return self.shelf("published")

    @property
    def memories(self) -> Versions:
        return self.shelf("models")

    @property
    def upkeep(self) -> Path:
        return self.home / "upkeep" / self.name

    @property
    def what_ifs(self) -> Versions:
        return Versions(self.home / "what-if" / self.name)


def writable_home(place: Place) -> Path:
    """Checked, and made only if it is the copy of a bucket."""
    home = place.home.expanduser().absolute()
    nearest = next(folder for folder in (home, *home.parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"--home {place.home}: {nearest} is not a folder that can be written to.")
    if re.search(r"\?|%[0-9a-fA-F]{2}", str(home)):
        raise InputError(f"--home {home}: a '?' or a code like '%20' in the path would break the databases' addresses.")
    return open_home(place)


def open_home(place: Place) -> Path:
    """Up to date with its bucket, if it has one. It remembers that, so that a forgotten flag splits no history."""
    home = place.home.expanduser().absolute()
    bucket = _bucket_of(home)
    if bucket and place.store not in (None, bucket.url):
        raise InputError(f"--store {place.store}: {home} is a copy of {bucket.url}. Give another --home.")
    if (bucket or place.store) and not find_spec("s3fs"):
        raise InputError("A store in a bucket needs an extra: install Nightcast with pip install '.[s3]'")
    only = place.name if bucket else None  # the first time, every data set is uploaded
    if place.store and not bucket:
        bucket = _adopt(home, Bucket(place.store, home / "store.lock"))
    for shelf in SHELVES if bucket else ():
        for name in [only] if only else {*names_in(home, shelf), *(bucket / shelf).folders()}:  # type: ignore[operator]
            Dataset(home, name).shelf(shelf).follow_bucket()
    return home


def _bucket_of(home: Path) -> Bucket | None:
    stored = read_json(home / STORE, STORE_FORMAT)
    return Bucket(stored["url"], home / "store.lock") if stored else None


def _adopt(home: Path, bucket: Bucket) -> Bucket:
    bucket.require()
    for name in names_in(home, "history"):
        theirs = (bucket / "history" / name).versions()
        if theirs and Versions(home / "history" / name).current not in theirs:
            raise InputError(f"--store {bucket.url}: it and {home} each have a history of {name}. Give a new --home.")
    home.mkdir(parents=True, exist_ok=True)
    replace_json(home / STORE, {"format_version": STORE_FORMAT, "url": bucket.url})
    return bucket


def names_in(home: Path, shelf: str) -> list[str]:
    """The data sets that have a `history`, or something `published`."""
    return sorted(folder.name for folder in home.glob(f"{shelf}/*") if Versions(folder).current)


def existing_dataset(place: Place, shelf: str) -> Dataset:
    """The one that is named, or the only one."""
    home = open_home(place)
    if not (names := names_in(home, shelf)):
        what = "published" if shelf == "published" else "stored"
        raise InputError(f"{home}: nothing is {what} here. Use `nightcast run` first, or another --home.")
    name = place.name or (names[0] if len(names) == 1 else None)
    if name is None or name not in names:
        raise InputError(f"{home}: pass --name with one of its data sets: {', '.join(names)}.")
    return Dataset(home, name)
