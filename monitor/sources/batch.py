"""Reads a list of calls from a CSV file as a spreadsheet saves it."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from monitor.core.errors import InputError

_MOST_BYTES = 64 * 2**20
_MOST_TITLE_ROWS = 20


@dataclass(frozen=True)
class Row:
    file: Path
    line: int
    cells: dict[str, str]
    fault: str | None

    def path(self, column: str) -> Path | None:
        cell = self.cells[column]
        return self.file.parent / cell.replace("\\", "/") if cell else None


def read_batch(file: Path, columns: Sequence[str]) -> list[Row]:
    """The rows under the first line that names all of `columns`, in any case and order."""
    text = _read_text(file)
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        try:
            for _, cells in zip(range(_MOST_TITLE_ROWS), reader, strict=False):
                header = [cell.strip().lower() for cell in cells]
                if set(columns) <= set(header):
                    return _rows(file, header, columns, [(reader.line_num, cells) for cells in reader])
        except csv.Error as error:
            raise InputError(f"{file}, line {reader.line_num}: not readable as CSV ({error}).") from error
    raise InputError(f"{file}: no header row with the columns {', '.join(columns)}.")


def _read_text(file: Path) -> str:
    try:
        if file.stat().st_size > _MOST_BYTES:
            raise InputError(f"{file}: past the limit of {_MOST_BYTES >> 20} MB. Split it.")
        return file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}.") from error
    except UnicodeError as error:
        raise InputError(f'{file}: not UTF-8 text. Save it as "CSV UTF-8".') from error


def _rows(file: Path, header: list[str], columns: Sequence[str], lines: list[tuple[int, list[str]]]) -> list[Row]:
    if twice := [column for column in columns if header.count(column) > 1]:
        raise InputError(f"{file}: two columns are called {twice[0]}. Rename one.")
    rows = []
    for line, raw in lines:
        cells = [cell.strip() for cell in raw]
        if not any(cells) or [cell.lower() for cell in cells] == header:
            continue
        fault = None
        if any(cells[len(header) :]):
            fault = f"{file}, line {line}: more cells than columns. Quote a name that holds the separator."
        elif any("\n" in cell for name, cell in zip(header, cells, strict=False) if name in columns):
            fault = f"{file}, line {line}: a cell spans several lines. Look for a quote that is not closed."
        rows.append(Row(file, line, dict(zip(header, cells + [""] * len(header), strict=False)), fault))
    if not rows:
        raise InputError(f"{file}: there is no call under the header row.")
    return rows
