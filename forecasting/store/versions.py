"""Immutable folders and one pointer, `latest`, to the current one."""

import filecmp
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from forecasting.errors import InputError
from forecasting.store.bucket import Bucket
from forecasting.store.checksums import write_checksums

LATEST = "latest"


class Versions:
    """A version is written under a hidden name and renamed once whole, so a reader never sees part of one."""

    def __init__(self, root: Path, bucket: Bucket | None = None) -> None:
        """With a `bucket`, each change is made there first."""
        self.root, self.bucket = root, bucket

    @property
    def latest(self) -> Path:
        return self.root / LATEST

    @property
    def current(self) -> str | None:
        """Where a copy has lost the link, the version that its folder repeats; else the newest."""
        if self.latest.is_symlink():
            return self.latest.readlink().name
        cards = [path.name for path in self.latest.glob("*.json")]
        alike = [name for name in self.names() if filecmp.cmpfiles(self.latest, self.root / name, cards, False)[0]]
        return max(alike or self.names(), default=None)

    def names(self) -> list[str]:
        """Oldest first."""
        return sorted(path.name for path in self.root.glob("[!.]*") if path.name != LATEST)

    def lock(self) -> AbstractContextManager[object]:
        """For a version that builds on the current one. The system lets go of it if the process dies."""
        from filelock import FileLock

        self.root.mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / ".lock")

    @contextmanager
    def write(self, version: str) -> Iterator[Path]:
        """Yield a folder to fill. It becomes the latest if the block ends well, and vanishes otherwise."""
        with self._draft() as draft:
            yield draft
            write_checksums(draft)
            if self.bucket:
                self.bucket.upload(draft, version)
            with self._pointing(version):
                self._settle(draft, version)

    def point_to(self, version: str) -> None:
        if self.bucket and version not in self.bucket.versions():  # another machine has pruned it
            self.bucket.upload(self.root / version, version)
        with self._pointing(version):
            pass

    def follow_bucket(self) -> None:
        """Copy what only the bucket has, and point where it does. If it has nothing yet, it is given what is here."""
        assert self.bucket is not None
        with self._bucket_lock():
            if current := self.bucket.current():
                for version in sorted(set(self.bucket.versions()) - set(self.names())):
                    with self._draft() as draft:
                        self.bucket.download(version, draft)
                        self._settle(draft, version)
                self._link(current)
            elif current := self.current:
                for version in self.names():
                    self.bucket.upload(self.root / version, version)
                    self.bucket.mark(version)
                self.bucket.point_to(current, None)

    def drop_file(self, version: str, name: str) -> None:
        if (path := self.root / version / name).exists():
            if self.bucket:
                self.bucket.remove(version, name)
            path.unlink()

    @contextmanager
    def _draft(self) -> Iterator[Path]:
        draft = self._hidden_path()
        draft.mkdir(parents=True)
        try:
            yield draft
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def _settle(self, draft: Path, version: str) -> None:
        for path in (*draft.rglob("*"), draft):
            _flush(path)
        draft.rename(self.root / version)

    @contextmanager
    def _pointing(self, version: str) -> Iterator[None]:
        with self._bucket_lock():
            if self.bucket:
                self.bucket.point_to(version, instead_of=self.current)
            yield
            self._link(version)

    def _bucket_lock(self) -> AbstractContextManager[object]:
        from filelock import FileLock

        return FileLock(self.bucket.lock) if self.bucket else nullcontext()

    def _link(self, version: str) -> None:
        link = self._hidden_path()
        link.symlink_to(version, target_is_directory=True)  # relative, so that the home folder can move
        if self.latest.is_dir() and not self.latest.is_symlink():
            shutil.rmtree(self.latest)
        link.replace(self.latest)
        _flush(self.root)

    def keep_only(self, versions: set[str], drafts_too: bool = True) -> None:
        """And the current one. Each is hidden first, so that none is ever seen half deleted."""
        if self.bucket:
            newest = max(self.names(), default="")  # a later one is another machine's, on its way
            for version in set(self.bucket.folders()) - versions - {self.current, self.bucket.current()}:
                if version <= newest:
                    self.bucket.remove(version)
        for version in set(self.names()) - versions - {self.current}:
            shutil.rmtree((self.root / version).rename(self._hidden_path()))
        if drafts_too:
            self.clear_drafts()

    def clear_drafts(self) -> None:
        """What a killed writer left. No one else may be writing."""
        for path in self.root.glob(".draft-*"):
            path.unlink() if path.is_symlink() else shutil.rmtree(path)

    def _hidden_path(self) -> Path:
        return self.root / f".draft-{secrets.token_hex(6)}"


def new_version() -> str:
    """A name that sorts by time, and that two runs in one second do not share."""
    now = datetime.now(UTC)
    return f"{now:%Y%m%dT%H%M%SZ}-{now.microsecond // 16:04x}{secrets.token_hex(1)}"


def read_json(path: Path, newest_format: int, way_back: str = "") -> dict[str, Any] | None:
    if not path.exists():
        return None
    try:
        content = json.loads(path.read_text())
        is_newer = content["format_version"] > newest_format
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: the file is damaged: {error!r}. {way_back}".strip()) from error
    if is_newer:
        raise InputError(f"{path}: this was stored by a newer Nightcast. Upgrade to use it.")
    return content


def write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n")


def replace_json(path: Path, content: dict[str, Any]) -> None:
    """In one step. Writers must take turns."""
    draft = path.with_suffix(".draft")
    write_json(draft, content)
    _flush(draft)
    draft.replace(path)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
