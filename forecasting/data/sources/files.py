"""Finding the files of a source, here or at a URL, and unpacking them."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import unquote

import fsspec
import pyarrow as pa
import pyarrow.parquet

from forecasting.data.limits import check_limit
from forecasting.data.reading.table import Table
from forecasting.data.sources.address import expand, redact, scheme, scrub, shown
from forecasting.data.sources.delimited import read_delimited
from forecasting.data.sources.workbook import read_workbook
from forecasting.errors import InputError

TEXT, WORKBOOKS, PARQUET = (".csv", ".tsv", ".txt"), (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), (".parquet", ".pq")
PACKED = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz"}
SUFFIXES = (*TEXT, *WORKBOOKS, *PARQUET, *PACKED, ".zip")
NAMED_SHEET = re.compile(rf"(.*(?:{'|'.join(map(re.escape, WORKBOOKS))}))#(.+)", re.IGNORECASE)
HIDDEN_FILE = re.compile(r"(^|/)(\.|~\$|__MACOSX/|_SUCCESS$)")
BEING_WRITTEN = "the file is still being written, so it is not read. Run again once the export has finished."
HELD_UNMEASURED, LONG_FILE = 2**27, 5_000_000


def read_files(address: str, sheet: str | None, encoding: str | None) -> list[Table]:
    if named := NAMED_SHEET.fullmatch(address):
        address, sheet = named[1], named[2]
    reader = _Reader(address, sheet, encoding)
    try:
        reader.read_all()
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each file system has errors of its own
        cause = "there is no such file" if type(error) is FileNotFoundError else f"the file cannot be read: {error}"
        raise InputError(f"{reader.label}: {scrub(cause, address).rstrip('.')}.") from None
    if not reader.tables:
        cause = "the file is empty" if reader.empty else "there is no CSV, Excel or Parquet file in it"
        raise InputError(f"{(reader.empty or [shown(address)])[0]}: {cause}.")
    passed_over = {"Empty files": reader.empty, "Files that are not tables, left out": reader.others}
    notes = [f"{what}: {', '.join(names)}." for what, names in passed_over.items() if names]
    first, *rest = reader.tables
    return [replace(first, notes=(*first.notes, *notes)), *rest]


def local_files(address: str) -> list[Path]:
    """Those on this machine that a source would be read from. Reading it says what is wrong, if anything is."""
    if named := NAMED_SHEET.fullmatch(address):
        address = named[1]
    with suppress(OSError):
        if scheme(expand(address)) in (None, "file"):
            return [*map(Path, _Reader(address, None, None).find(*fsspec.core.url_to_fs(expand(address))))]
    return []


class _Reader:
    def __init__(self, address: str, sheet: str | None, encoding: str | None) -> None:
        self.address, self.sheet, self.encoding = address, sheet, encoding
        self.label = shown(address)  # of the file being read
        self.tables: list[Table] = []
        self.empty: list[str] = []
        self.others: list[str] = []
        self.separators: dict[str, str] = {}
        self.size = 0

    def read_all(self) -> None:
        system, root = fsspec.core.url_to_fs(expand(self.address))
        if scheme(root) in ("http", "https"):
            # Without a block size it is one plain download, which every server can do.
            with system.open(root, block_size=0) as file:
                return self._read(file, unquote(root.partition("?")[0]))
        for path in self.find(system, root):
            before, known = system.info(path), len(self.tables)
            with system.open(path) as file:
                self._read(file, path)
            if any(before.get(key) != value for key, value in system.info(path).items() if key in ("size", "mtime")):
                raise InputError(f"{self.label}: {BEING_WRITTEN}")
            self.tables[known:] = [replace(table, saved=before.get("mtime")) for table in self.tables[known:]]
            if self.tables and path != root:
                self._add_partitions(path.removeprefix(root))
        return None

    def find(self, system: fsspec.AbstractFileSystem, root: str) -> Iterator[str]:
        is_pattern = not system.exists(root)
        if not is_pattern and _is_file(system, root):
            yield root
            return
        found = system.glob(root) if is_pattern else system.find(root)
        if is_pattern and not found:
            raise FileNotFoundError
        base = re.split(r"[*?\[]", root)[0].rpartition("/")[0] if is_pattern else root
        folder = re.split(r"[*?\[]", self.label)[0].rpartition("/")[0] if is_pattern else self.label.rstrip("/")
        inside = {path.removeprefix(base).lstrip("/"): path for path in found if _is_file(system, path)}
        for name in self._tables_among(sorted(inside)):
            self.label = redact(f"{folder}/{name}" if folder else name)
            yield inside[name]

    def _tables_among(self, names: list[str]) -> list[str]:
        visible = [name for name in names if not HIDDEN_FILE.search(name) and not name.endswith("/")]
        self.others += [name for name in visible if not name.lower().endswith(SUFFIXES)]
        return [name for name in visible if name.lower().endswith(SUFFIXES)]

    def _read(self, file: IO[bytes], name: str, size: int | None = None) -> None:
        path = PurePosixPath(name.lower())
        if size is None:
            size = getattr(file, "size", None) or -1
        if path.suffix in PACKED:
            packed = file if file.seekable() else io.BytesIO(self._content(file, size))
            return self._read(fsspec.compression.compr[PACKED[path.suffix]](packed, mode="rb"), path.stem, -1)
        content = self._content(file, size)
        if path.suffix == ".zip":
            return self._read_archive(zipfile.ZipFile(io.BytesIO(content)))
        if path.suffix in PARQUET:
            table: Table | None = _read_parquet(self.label, content)
        elif path.suffix in WORKBOOKS:
            table = read_workbook(self.label, content, self.sheet)
        else:
            table = read_delimited(self.label, content, self.encoding, self.separators)
        return self.empty.append(self.label) if table is None else self.tables.append(table)

    def _read_archive(self, archive: zipfile.ZipFile) -> None:
        label, names = self.label, self._tables_among(sorted(archive.namelist()))
        check_limit(label, "bytes unpacked", self.size + sum(archive.getinfo(name).file_size for name in names))
        for name in names:
            self.label = f"{label}, {name}" if len(names) > 1 else label
            if name.lower().endswith(".zip"):
                raise InputError(f"{label}: it holds another archive, {name}. Unpack it first.")
            with archive.open(name) as member:
                self._read(member, name, archive.getinfo(name).file_size)

    def _content(self, file: IO[bytes], size: int) -> bytes:
        """`size` is -1 where only reading tells. A long stream is then measured before it is held."""
        if size < 0:
            content = file.read(HELD_UNMEASURED)
            size, more = len(content), []
            while block := file.read(2**24):
                size += len(block)
                check_limit(self.label, "bytes unpacked", self.size + size)
                if not file.seekable():
                    more.append(block)
            if more or size == len(content):
                self.size += size
                return b"".join([content, *more])
            file.seek(0)
        self.size += size
        check_limit(self.label, "bytes unpacked", self.size)
        return file.read()

    def _add_partitions(self, path: str) -> None:
        """Parquet writers move columns such as store=7 into the folders' names."""
        table = self.tables[-1]
        columns = {key: unquote(value) for key, value in re.findall(r"(\w+)=([^/]*)/", path) if key not in table}
        if columns and path.lower().endswith(PARQUET):
            self.tables[-1] = Table.of_frame(table.label, table.frame.rename(columns=table.titles).assign(**columns))


def _is_file(system: fsspec.AbstractFileSystem, path: str) -> bool:
    """`isfile` would take a file that may not be read for one that is not there."""
    return bool(system.info(path)["type"] != "directory")


def _read_parquet(label: str, content: bytes) -> Table:
    file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
    check_limit(label, "rows", file.metadata.num_rows)
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    check_limit(label, "bytes unpacked", sum(group.total_byte_size for group in groups))
    if file.metadata.num_rows > LONG_FILE:  # each id is then held once, and not once a row
        texts = [field.name for field in file.schema_arrow if field.type in (pa.string(), pa.large_string())]
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content), read_dictionary=texts)
    frame = file.read().to_pandas(
        date_as_object=False, integer_object_nulls=True, split_blocks=True, self_destruct=True
    )
    pa.default_memory_pool().release_unused()
    return Table.of_frame(label, frame)
