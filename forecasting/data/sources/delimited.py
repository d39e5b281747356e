"""CSV and its kin, as text cells."""

import codecs
import csv
import io
import re
from collections import Counter
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from forecasting.data.limits import check_limit
from forecasting.data.reading.asides import aside_note, name_aside
from forecasting.data.reading.table import Table
from forecasting.data.sources.header import ROWS_SEARCHED, find_header, title_note
from forecasting.errors import InputError

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1250", "cp1251", "cp1258", "cp932", "gb18030")
ACCENTED_WORD = re.compile(rb"(?<![@-~])(?:[@-~]+[\x80-\xff]|[\x80-\xff][@-~\x80-\xff])[@-~\x80-\xff]*")
SEPARATORS = ",;\t|"
SAMPLE_BYTES, SNIFFED_CHARACTERS = 2**22, 30_000


def read_delimited(label: str, content: bytes, encoding: str | None, separators: dict[str, str]) -> Table | None:
    """None for a file with nothing in it. `separators` are those found so far in the source, by header line."""
    content, notes = _as_utf8(label, content, encoding)
    start = io.TextIOWrapper(io.BytesIO(content[:SAMPLE_BYTES]), "utf-8", errors="ignore", newline="")
    lines = list(islice(start, ROWS_SEARCHED))
    if "\0" in "".join(lines):
        raise InputError(f"{label}: this is not a text file. Name it .xlsx, .xls, .parquet, .zip or .gz if it is one.")
    if not "".join(lines).strip(SEPARATORS + ' "\r\n'):
        if content.strip(SEPARATORS.encode() + b' "\r\n'):
            raise InputError(f"{label}: there is no header in the first {ROWS_SEARCHED} rows.")
        return None
    separator = separators.get(lines[0]) or _sniff("".join(lines)[:SNIFFED_CHARACTERS])
    check_limit(label, "columns", lines[0].count(separator))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t")
    rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
    header = find_header(list(rows))
    separators["".join(lines[: ends[header]])] = separator
    titles = _as_wide_as_rows(rows[header], [row for row in rows[header + 1 :] if "".join(row).strip()])
    body = pa.py_buffer(content)[len("".join(lines[: ends[header]]).encode()) :]

    cells, ragged = _parse(body, len(titles), separator, is_quoted=b'"' in content)
    numbers = pd.RangeIndex(header + 2, header + 2 + len(cells) + len(ragged))
    cells.index = numbers.delete(list(ragged)) if ragged else numbers
    notes += title_note(label, list(rows[:header]))
    table = Table.of_cells(label, titles, cells, separator, rows[header - 1] if header else ())
    if b'"' in content and content.count(b"\n") > numbers.stop - 1:
        _refuse_open_quotes(table)
    odd = {numbers[at]: next(csv.reader([text], delimiter=separator), []) for at, text in ragged.items()}
    for column in list(table.titles)[len(rows[header]) :]:
        cause = f"is beyond the {len(rows[header])} columns of the header in row {header + 1}"
        table.refuse(table.texts(column) != "", column, cause)
    return table.with_notes(*notes, *_set_aside(table, odd, titles, header + 1))


def _as_utf8(label: str, content: bytes, encoding: str | None) -> tuple[bytes, list[str]]:
    content = content.removesuffix(b"\x1a")
    if encoding is None and content.isascii():
        return content, []
    if encoding is None:
        import chardet

        # Figures and signs say nothing of the language, and would drown the words that do.
        first = int((np.frombuffer(content, np.uint8) > 127).argmax())
        words = ACCENTED_WORD.findall(content[max(0, first - 100) : first + SAMPLE_BYTES // 8].rpartition(b"\n")[0])
        sample = b" ".join(dict.fromkeys(words or ACCENTED_WORD.findall(content[max(0, first - 100) :][:10_000])))
        found = chardet.detect(sample, include_encodings=ENCODINGS, empty_input_encoding="cp1252")
        encoding = found["encoding"] or "cp1252"
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{label}, row {line}: this is not {encoding} text. Name the file's encoding with --encoding, or save it "
            "as CSV UTF-8."
        ) from None
    if codecs.lookup(encoding).name.startswith("utf-8"):
        return content.removeprefix(codecs.BOM_UTF8), []
    return text.removeprefix("\ufeff").encode(), [f"Text is read as {encoding}; --encoding names another."]


def _sniff(sample: str) -> str:
    from clevercsv import Detector

    # Commas in dates and decimals can be in every row but the header.
    rows_with = {mark: sum(mark in line for line in sample.splitlines()) for mark in SEPARATORS}
    candidates = SEPARATORS if rows_with[","] == max(rows_with.values()) else SEPARATORS.replace(",", "")
    dialect = Detector().detect(sample, delimiters=list(candidates))
    return dialect.delimiter if dialect and dialect.delimiter else max(candidates, key=sample.count)


def _as_wide_as_rows(titles: list[str], rows: list[list[str]]) -> list[str]:
    """Some programs end each row with a separator, and some only the header."""
    named = max(at + 1 for at, title in enumerate(titles) if title.strip())
    widths = Counter(len(row) for row in rows if len(row) >= named)
    widths[len(titles)] += 1
    width = widths.most_common(1)[0][0]
    return (titles + [""] * width)[:width]


def _parse(body: pa.Buffer, width: int, separator: str, is_quoted: bool) -> tuple[pd.DataFrame, dict[int, str]]:
    """The rows that have `width` cells, and the text of the others by position."""
    names = [str(column) for column in range(width)]
    if not body.size:
        return pd.DataFrame(columns=names, dtype=str), {}
    ragged: dict[int, str] = {}

    def note_ragged(row: pyarrow.csv.InvalidRow) -> str:
        ragged[(row.number or 0) - 1] = row.text
        return "skip"

    def parse(use_threads: bool) -> pd.DataFrame:
        return pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=use_threads, block_size=SAMPLE_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=is_quoted,
                ignore_empty_lines=False,
                invalid_row_handler=note_ragged,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
        ).to_pandas()

    cells = parse(use_threads=body.size > SAMPLE_BYTES)
    if ragged.pop(-1, None) is not None:  # threads do not number their rows
        cells = parse(use_threads=False)
    return cells, ragged


def _refuse_open_quotes(table: Table) -> None:
    """A quote that is never closed takes the following rows into its cell."""
    separator = re.escape(table.separator)
    whole_row = rf"\n[^\n{separator}]*(?:{separator}[^\n{separator}]*){{{min(len(table.titles) - 1, 1000)}}}"
    for column in table.titles:
        cells = table.frame[column].str
        swallowed = (cells.contains(whole_row) & cells.contains(r"(?s)\n.*\d[-/.]\d\d?[-/.]\d|\n$")).to_numpy(bool)
        table.refuse(swallowed, column, "starts with a quote that is not closed in its row")


def _set_aside(table: Table, odd: dict[int, list[str]], titles: list[str], header_row: int) -> list[str]:
    last = table.frame.index[-1] if len(table) else 0
    asides = {}
    for row, cells in odd.items():
        if not "".join(cells).strip():
            continue
        if (kind := name_aside(cells, titles, at_end=row > last)) is None:
            raise InputError(
                f"{table.label}, row {row}: there are {len(cells)} cells, but the header in row {header_row} "
                f"({table.separator.join(titles)[:60]!r}) has {len(titles)}."
            )
        asides[f"{table.label}, row {row}"] = kind
    return aside_note(asides)
