"""A folder's checksums, in the form that `sha256sum --check` reads. A damaged file can still look like a whole one."""

import hashlib
from pathlib import Path

from forecasting.errors import InputError

CHECKSUMS = "SHA256SUMS"


def write_checksums(folder: Path) -> None:
    """Of every file in it, at any depth."""
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file() and path != folder / CHECKSUMS)
    _write(folder, {path.relative_to(folder).as_posix(): _digest(path) for path in paths})


def add_file(draft: Path, path: Path) -> None:
    """Move `draft` to `path`, in a folder that is finished."""
    if (path.parent / CHECKSUMS).exists():
        _write(path.parent, {**_read(path.parent), path.name: _digest(draft)})
    draft.rename(path)


def verify(folder: Path, pattern: str, way_back: str) -> None:
    """The files that match. A folder from before there were checksums passes."""
    if not (folder / CHECKSUMS).exists():
        return
    digests = _read(folder)
    for path in sorted(folder.glob(pattern)):
        name = path.relative_to(folder).as_posix()
        if path.is_file() and name != CHECKSUMS and digests.get(name) != _digest(path):
            raise InputError(f"{path}: the file is damaged: it does not match its checksum in {CHECKSUMS}. {way_back}")


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read(folder: Path) -> dict[str, str]:
    lines = (folder / CHECKSUMS).read_text("utf-8", "replace").splitlines()
    return {name: digest for digest, _, name in (line.partition("  ") for line in lines)}


def _write(folder: Path, digests: dict[str, str]) -> None:
    draft = folder / f".{CHECKSUMS}"
    draft.write_text("".join(f"{digest}  {name}\n" for name, digest in digests.items()), "utf-8")
    draft.replace(folder / CHECKSUMS)
