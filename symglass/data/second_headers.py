"""Stage 2, header: recognition of the header rows of further blocks below the first header."""

import numpy as np
import pandas as pd

from symglass.chemistry.descriptors import get_known_components
from symglass.core.arrays import BoolArray
from symglass.core.errors import SymglassError
from symglass.data.headers import Header, find_bases
from symglass.data.raw_table import MAX_HEADER_LENGTH, RawTable, format_cell, take_cell_rows
from symglass.units import parse_unit


class SecondHeaderError(SymglassError):
    """A header row among the data differs from the first header."""


def find_repeated_rows(cells: pd.DataFrame, header_rows: np.ndarray) -> BoolArray:
    """Return the mask of the rows of `cells` that equal one of `header_rows` in every column."""
    mask = np.zeros(len(cells), dtype=bool)
    for header_row in header_rows:
        texts = list(map(format_cell, header_row))
        index = next(index for index, text in enumerate(texts) if text)
        rows = np.flatnonzero(cells.iloc[:, index] == header_row[index])
        mask[rows] |= [list(map(format_cell, row)) == texts for row in take_cell_rows(cells, rows).to_numpy()]
    return mask


def reject_second_header(table: RawTable, word_mask: BoolArray, number_mask: BoolArray) -> None:
    """Raise an error if a header row precedes a data row of `table`. The masks classify its cells."""
    numeric_mask = number_mask.sum(axis=0) >= np.maximum(1, word_mask.sum(axis=0))
    word_counts, number_counts = (
        mask[:, numeric_mask].sum(axis=1, dtype=np.int16) for mask in (word_mask, number_mask)
    )
    if numeric_mask.any():
        end = np.flatnonzero(number_counts > word_counts).max(initial=0)
        rows = np.flatnonzero((word_counts > number_counts)[:end])
    else:
        rows = np.arange(len(table) - 1)
    for row, cells in zip(rows, take_cell_rows(table.cells, rows).to_numpy()):
        texts = [
            format_cell(cell)[:MAX_HEADER_LENGTH] if is_word else "" for cell, is_word in zip(cells, word_mask[row])
        ]
        numeric_texts = [text for text, is_numeric in zip(texts, numeric_mask) if text and is_numeric]
        if any(map(_has_name_of, texts, table.headers)) or _are_header_texts(numeric_texts, table.headers):
            raise SecondHeaderError(
                f"Row {table.row_numbers[row]} of {table.name} is a second header that differs from the first. "
                "Put all rows under one header with the same columns and units, or save one file per block."
            )


def _has_name_of(text: str, header: Header) -> bool:
    return bool(header.name) and text.startswith(header.name) and Header(text).name == header.name


def _are_header_texts(texts: list[str], headers: list[Header]) -> bool:
    """Return whether `texts`, which are in numeric columns, are column names or units."""
    names = {header.name for header in headers}
    name_count = sum(
        header.name in names
        or header.substance.lower() in get_known_components()
        or bool(header.unit_text and header.unit)
        for header in map(Header, texts)
    )
    basis_count = sum(bool(find_bases(text)) for text in texts)
    unit_count = sum(not find_bases(text) and bool(parse_unit(text.strip("()[]"))) for text in texts)
    # A single basis is a section label, which the annotation stage reads.
    return name_count > 1 or basis_count > 1 or (unit_count > 0 and 2 * (unit_count + basis_count) > len(texts))
