"""Reading the tables that users supply, and writing arcsift's own."""

import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from astropy.io import ascii as text_tables
from astropy.table import Column, MaskedColumn, Table

from arcsift.errors import InputError
from arcsift.files import write_text

BINARY_SUFFIXES = {".fits", ".fit", ".gz", ".parquet", ".vot", ".xml", ".hdf5", ".h5"}
MAX_TEXT_BYTES = 200_000_000


class Field(NamedTuple):
    """One column of an output table."""

    name: str
    kind: type
    unit: str | None
    description: str


def build_table(fields: Sequence[Field], rows: Iterable[Mapping[str, Any]]) -> Table:
    """A table with these columns, also when there are no rows. None, NaN and absent values are masked."""
    rows = list(rows)
    table = Table()
    for name, kind, unit, description in fields:
        values = [row.get(name) for row in rows]
        absent = [value is None or value is np.ma.masked or value != value for value in values]
        filled: np.ndarray = np.array([kind() if gap else value for value, gap in zip(values, absent)], kind)
        table[name] = MaskedColumn(filled, mask=absent) if any(absent) else Column(filled)
        table[name].unit, table[name].description = unit, description
    return table


def ecsv_text(table: Table) -> str:
    """A first cell that starts with # is quoted, since its row would otherwise be read back as a comment."""
    text = io.StringIO()
    table.write(text, format="ascii.ecsv")
    header, names, rows = re.split(r"(?m)^(?!#)(.*\n)", text.getvalue(), maxsplit=1)
    return header + names + re.sub(r"(?m)^(#\S*)", r'"\1"', rows)


def write_table(table: Table, path: Path) -> None:
    write_text(path, ecsv_text(table))


def read_table(path: Path) -> Table:
    """One of arcsift's own tables."""
    return Table.read(path, format="ascii.ecsv", encoding="utf-8")


def _plain(name: str) -> str:
    """A column name without letter case, spaces, a leading # or a unit in brackets."""
    return "_".join(re.sub(r"[(\[].*[)\]]", "", name).strip(" #\t\xa0").lower().split())


def _read_text(path: Path) -> Table:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise ValueError(f"text tables are limited to {MAX_TEXT_BYTES // 10**6} MB; save it as FITS or Parquet")
    lines = [line for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip(" \t,;")]
    if not lines:
        raise ValueError("the file is empty")
    if any("\0" in line for line in lines):
        raise ValueError("it holds NUL characters; save it as UTF-8 text")
    if lines[0].startswith("# %ECSV"):
        return text_tables.read(lines, format="ecsv")
    data = [line for line in lines if not line.startswith("#")] or lines
    delimiter = next((mark for mark in "\t;,|" if mark in data[0]), " ")
    # A header may itself be a comment: then it is the last one before the data, and the first row holds numbers.
    if lines[0].startswith("#") and any(
        re.fullmatch(r"[-+]?\d+[.,]?\d*", cell.strip()) for cell in data[0].split(delimiter)
    ):
        data.insert(0, lines[lines.index(data[0]) - 1].lstrip("# "))
    return text_tables.read(data, format="basic" if delimiter in " |" else "csv", delimiter=delimiter, guess=False)


def read_user_table(path: Path, needed: Sequence[str] = ()) -> Table:
    """A table in any format that astropy reads, or text with a header row. Column names come back in lower case."""
    try:
        table = Table.read(path) if path.suffix.lower() in BINARY_SUFFIXES else _read_text(path)
    except UnicodeDecodeError:
        raise InputError(f"{path}: the text is not UTF-8; save it as UTF-8 (in a spreadsheet, 'CSV UTF-8')") from None
    except Exception as error:
        raise InputError(f"{path}: cannot be read as a table: {' '.join(str(error).split())[:300]}") from None
    columns: dict[str, Column] = {}
    for name in table.colnames:
        # CosmoDC2 tells absolute from apparent magnitudes by case alone; the column that is asked for wins.
        if _plain(name) not in columns or name in needed:
            columns[_plain(name)] = table[name]
    if missing := [name for name in needed if _plain(name) not in columns]:
        raise InputError(f"{path}: missing column(s) {', '.join(missing)}; its first row names {_listed(columns)}")
    return Table(columns, copy=False)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(list(names)[:30])


def numbers(table: Table, name: str, path: Path, low: float, high: float, unit: str) -> np.ndarray:
    """A column as floats, or an InputError that names the first value that is not a number from `low` to `high`."""
    column = table[_plain(name)]
    if column.dtype.kind in "USO":
        words = {"true": 1.0, "false": 0.0}
        texts = [str(value).strip().lower().replace("−", "-").replace(",", ".") for value in column]
        is_number = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?").fullmatch
        values = np.array([float(text) if is_number(text) else words.get(text, np.nan) for text in texts])
    else:
        values = np.ma.filled(np.ma.asarray(column).astype(float), np.nan)
    for row in np.flatnonzero(~((values >= low) & (values <= high)))[:1]:
        shown = "empty" if column[row] is np.ma.masked else f"'{column[row]}'"
        raise InputError(f"{path}: {name} in data row {row + 1} is {shown}; expected {unit}, from {low:g} to {high:g}")
    return np.asarray(values)
