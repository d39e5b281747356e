"""Versions in an S3 bucket. The home folder keeps a copy of them to work from.

A bucket cannot rename a folder. So a version counts only once its marker is there, and `latest` is a small object
that names one.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from forecasting.errors import InputError, ServiceError

POINTER_FORMAT = 1
POINTER, MARKER = "latest", "_SUCCESS"


@dataclass(frozen=True)
class Bucket:
    """Or a folder in one."""

    url: str
    lock: Path  # held while the copy's pointers follow the bucket's

    def __truediv__(self, folder: str) -> "Bucket":
        return Bucket(f"{self.url}/{folder}", self.lock)

    def require(self) -> None:
        with self._reached() as system:
            system.call_s3("head_bucket", Bucket=system.split_path(self.url)[0])

    def folders(self) -> list[str]:
        with self._reached() as system:
            entries = system.ls(self.url, detail=True) if system.exists(self.url) else []
        return sorted(entry["name"].rpartition("/")[2] for entry in entries if entry["type"] == "directory")

    def versions(self) -> list[str]:
        """The whole ones. Here and below, only "not found" means absent: s3fs's `isfile` takes any error for that."""
        with self._reached() as system:
            return [name for name in self.folders() if system.exists(f"{self.url}/{name}/{MARKER}")]

    def current(self) -> str | None:
        with self._reached() as system:
            if not system.exists(pointer := f"{self.url}/{POINTER}"):
                return None
            content = json.loads(system.cat_file(pointer))
        if content["format_version"] > POINTER_FORMAT:
            raise InputError(f"{pointer}: this was stored by a newer Nightcast. Upgrade to use it.")
        return str(content["version"])

    def upload(self, folder: Path, version: str) -> None:
        files = [path for path in folder.rglob("*") if path.is_file()]
        with self._reached() as system:
            system.put(list(map(str, files)), [f"{self.url}/{version}/{path.relative_to(folder)}" for path in files])

    def point_to(self, version: str, instead_of: str | None) -> None:
        """The bucket itself refuses the write if the pointer has moved since it was read."""
        path, pointer = f"{self.url}/{POINTER}", {"format_version": POINTER_FORMAT, "version": version}
        with self._reached() as system:
            condition = {"IfMatch": system.info(path)["ETag"]} if system.exists(path) else {"IfNoneMatch": "*"}
        self._require_pointer(instead_of, version)
        self.mark(version)
        with self._reached() as system:
            try:
                system.pipe_file(path, json.dumps(pointer).encode(), **condition)
            except OSError:
                self._require_pointer(instead_of, version)
                raise

    def _require_pointer(self, *versions: str | None) -> None:
        if (current := self.current()) not in versions:
            raise ServiceError(f"{self.url}: another machine has stored {current} meanwhile. Run again.")

    def mark(self, version: str) -> None:
        with self._reached() as system:
            system.pipe_file(f"{self.url}/{version}/{MARKER}", b"")

    def download(self, version: str, folder: Path) -> None:
        with self._reached() as system:
            system.get(f"{self.url}/{version}/", f"{folder}/", recursive=True)
        (folder / MARKER).unlink()

    def remove(self, version: str, file: str | None = None) -> None:
        """A version stops counting before any of it goes."""
        with self._reached() as system:
            for path in [f"{version}/{file}"] if file else [f"{version}/{MARKER}", version]:
                if system.exists(f"{self.url}/{path}"):
                    system.rm(f"{self.url}/{path}", recursive=True)

    @contextmanager
    def _reached(self) -> Iterator[Any]:
        import fsspec
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield fsspec.filesystem("s3", use_listings_cache=False)
        except (OSError, BotoCoreError, ClientError) as error:
            raise ServiceError(f"The store at {self.url} cannot be used: {error}") from error
