"""Raw cells before header detection (`Grid`) and after it (`RawTable`), whose columns are parsed on demand."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from symglass.chemistry.formulas import normalize_text
from symglass.core.arrays import BoolArray, FloatArray, IntArray, StringArray
from symglass.core.errors import SymglassError, make_unknown_name_error
from symglass.core.text import format_count, format_list
from symglass.data.dataset import Provenance
from symglass.data.headers import Header
from symglass.data.numbers import (
    CellErrors,
    Numbers,
    find_decimal_marks,
    is_blank,
    is_number,
    normalize_cell,
    parse_number_cells,
)

MAX_COLUMNS = 1_000
MAX_HEADER_LENGTH = 300
SAMPLE_ROW_COUNT = 300  # the number of leading rows from which a cell format is inferred
HEAD_ROW_COUNT = 60  # the number of leading rows that are searched for a header
SEPARATOR_NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}

type CellRange = tuple[tuple[int, int], tuple[int, int]]  # the row and column of the first and of the last cell


def format_cell(cell: Any) -> str:
    """Return the text of `cell`. A workbook stores the label 12 as 12.0, so the suffix is removed."""
    if isinstance(cell, float):
        return "" if np.isnan(cell) else repr(float(cell)).removesuffix(".0")
    return "" if cell is None or cell is pd.NA else normalize_cell(str(cell))


def format_rows(row_numbers: Sequence[int] | IntArray, max_count: int = 8) -> str:
    numbers = np.asarray(row_numbers)
    # The points of a wide table's row share its number. Ascending numbers need no hash table.
    numbers = numbers if (numbers[1:] > numbers[:-1]).all() else pd.unique(numbers)
    return f"row{'s' * (len(numbers) > 1)} {format_list(numbers, max_count)}"


def take_cell_rows(cells: pd.DataFrame, rows: IntArray) -> pd.DataFrame:
    """Return the ascending `rows` of `cells`. Consecutive rows are sliced, which copies no text."""
    start = rows[0] if len(rows) else 0
    return cells.iloc[rows] if len(rows) and rows[-1] - start >= len(rows) else cells.iloc[start : start + len(rows)]


def describe_blank_rows(table_name: str, header: Header, row_numbers: IntArray, blank_mask: BoolArray) -> str:
    """Return the note on skipping the rows in `blank_mask`. Raise an error if no row would remain."""
    if blank_mask.all():
        raise SymglassError(f"The column '{header.text}' of {table_name} has no values.")
    blank_rows = row_numbers[blank_mask]
    return f"Skipped {format_count(len(blank_rows), 'row')} with no {header.text} ({format_rows(blank_rows)})."


def check_column_count(table_name: str, column_count: int) -> None:
    if column_count > MAX_COLUMNS:
        raise SymglassError(f"{table_name} has more than the limit of {MAX_COLUMNS:,} columns.")


@dataclass(frozen=True)
class Grid:
    provenance: Provenance
    cells: pd.DataFrame  # the index holds the zero-based row of the file, unless `has_column_labels`
    has_column_labels: bool = False  # if False, the header is one of the rows of `cells`
    separator: str = ""  # empty unless the source is a text file
    notes: tuple[str, ...] = ()
    sheet_name: str = ""
    annotations: tuple[str, ...] = ()  # the titles and footnotes that are no longer in `cells`
    merged_ranges: tuple[CellRange, ...] = ()  # in the row and column labels of `cells`


@dataclass(frozen=True)
class RawTable:
    provenance: Provenance
    headers: list[Header]
    cells: pd.DataFrame
    row_numbers: IntArray  # as a spreadsheet displays them; the rows of a DataFrame are numbered from 1
    annotations: tuple[str, ...] = ()  # the titles, section labels and footnotes
    separator: str = ""  # empty unless the source is a text file
    notes: tuple[str, ...] = ()
    sheet_name: str = ""
    _number_cache: dict[int, Numbers] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        check_column_count(self.name, len(self.headers))
        if any(len(header.text) > MAX_HEADER_LENGTH for header in self.headers):
            raise SymglassError(f"A header of {self.name} is longer than the limit of {MAX_HEADER_LENGTH} characters.")
        if not len(self.cells) or not self.headers:
            raise SymglassError(f"{self.name} has no rows of data.")

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def name(self) -> str:
        return self.provenance.name

    def match_columns(self, name: str) -> list[int]:
        """Return the indices that match `name`, preferring exact case, and then the full header over its name."""
        name = format_cell(name)
        for key in (str, lambda text: normalize_text(text).casefold().replace(" ", "")):
            name_key = key(name)
            for part in ("text", "name"):
                if indices := [i for i, header in enumerate(self.headers) if key(getattr(header, part)) == name_key]:
                    return indices
        return []

    def match_first_column(self, names: Iterable[str]) -> int | None:
        """Return the index of the first match of any of `names`, which are in order of preference."""
        return next((index for name in names for index in self.match_columns(name)), None)

    def find_column(self, name: str) -> int:
        indices = self.match_columns(name)
        if not indices:
            texts = (header.text for header in self.headers if header.text)
            raise make_unknown_name_error(f"column in {self.name} named", name, texts)
        if len(indices) > 1:
            choices = format_list(f"'{self.headers[index].text}'" for index in indices)
            raise SymglassError(f"'{name}' could mean any of the columns {choices}. Specify a unique header.")
        return indices[0]

    @cached_property
    def decimal_marks(self) -> set[str]:
        sample = self.cells.iloc[:SAMPLE_ROW_COUNT].select_dtypes(exclude="number")
        columns = (set(cells.tolist()) for _, cells in sample.items())
        numeric_columns = (cells for cells in columns if all(is_number(cell) or is_blank(cell) for cell in cells))
        return find_decimal_marks(set().union(*numeric_columns))

    def parse_numbers(self, index: int) -> Numbers:
        """Parse the column at `index` on the first call, and return the cached result afterwards."""
        if index not in self._number_cache:
            column = self.cells.iloc[:, index]
            self._number_cache[index] = parse_number_cells(column, self.decimal_marks, self.separator)
        return self._number_cache[index]

    def is_numeric(self, index: int) -> bool:
        """Return whether at least half of the non-blank cells are numbers, so that the others are typing errors."""
        values, invalid_mask, ambiguous_mask, *_ = self.parse_numbers(index)
        number_count = np.count_nonzero(~np.isnan(values) | ambiguous_mask)
        return bool(number_count and number_count >= np.count_nonzero(invalid_mask & ~ambiguous_mask))

    def find_overflow_errors(self) -> tuple[int, CellErrors]:
        """Return the first index past the headers, and the rows in which extra separators put a number there."""
        start = max((i + 1 for i, header in enumerate(self.headers) if header.text), default=0)
        masks = [~np.isnan(self.parse_numbers(i).values) for i in range(start, len(self.headers)) if self.separator]
        if not masks or not masks[-1].any():
            return start, ()
        problem = f"lies beyond the last header; look for extra {SEPARATOR_NAMES[self.separator]} in the row"
        return start, ((np.any(masks, axis=0), problem),)

    def read_numbers(self, index: int) -> FloatArray:
        """Return the column at `index` with NaN for blank cells. Reject any other cell that is not a number."""
        overflow_index, overflow_errors = self.find_overflow_errors()
        for row_mask, problem in overflow_errors:
            self.reject_rows(row_mask, overflow_index, problem)
        numbers = self.parse_numbers(index)
        for row_mask, problem in numbers.errors:
            self.reject_rows(row_mask, index, problem)
        return numbers.values.copy()

    def read_texts(self, index: int) -> StringArray:
        """Return the column at `index` with empty strings for blank cells."""
        codes, unique_cells = pd.factorize(self.cells.iloc[:, index], use_na_sentinel=False)
        texts = map(format_cell, unique_cells)
        # Na is sodium, and None may label the undoped glass.
        labels = [text if text in ("Na", "None", "none") or not is_blank(text) else "" for text in texts]
        return np.array(labels, dtype=object)[codes]

    def find_blank_cells(self, index: int) -> BoolArray:
        codes, unique_cells = pd.factorize(self.cells.iloc[:, index], use_na_sentinel=False)
        return np.array([is_blank(cell) for cell in unique_cells], dtype=bool)[codes]

    def reject_rows(self, row_mask: BoolArray, index: int, problem: str) -> None:
        """Raise an error that quotes the first cell that `row_mask` selects in the column at `index`, if any."""
        if row_mask.any():
            rows = np.flatnonzero(row_mask)
            cell = format_cell(self.cells.iloc[rows[0], index])[:60]
            suffix = f" See also {format_rows(self.row_numbers[rows[1:]])}." if len(rows) > 1 else ""
            raise SymglassError(
                f"Row {self.row_numbers[rows[0]]}, column '{self.headers[index].text}' of {self.name}: "
                f"'{cell}' {problem}.{suffix}"
            )

    def take_rows(self, row_mask: BoolArray, note: str = "") -> RawTable:
        """Return the rows in `row_mask`. `note` is appended only if a row is removed."""
        if row_mask.all():
            return self
        notes = (*self.notes, note) if note else self.notes
        return replace(self, cells=self.cells[row_mask], row_numbers=self.row_numbers[row_mask], notes=notes)
