"""Stage 2, header: recognition of footnotes and section labels among the rows below the header."""

import re
from dataclasses import replace
from itertools import compress

import numpy as np

from symglass.core.arrays import BoolArray
from symglass.data.composition import parse_composition_cell
from symglass.data.headers import Header, find_bases
from symglass.data.numbers import is_blank, is_number
from symglass.data.raw_table import HEAD_ROW_COUNT, RawTable, format_cell, format_rows, take_cell_rows

# A footnote mark, a label with a colon, or a lowercase word beside another word.
_PROSE = re.compile(r"^[*†‡§#]|^[^\W\d_]+:|[^\W\d_]{2}\W* [a-z]{2,}\b|\b[a-z]{2,} \S|(?:[^\W\d_]{2,} ){2}")
_AMOUNT_AND_FORMULA = re.compile(r"[\d.]+ ?[A-Z][a-z]?[\dA-Z]")


def remove_annotations(table: RawTable, empty_mask: BoolArray) -> RawTable:
    """Move the rows of `table` that are not data to its annotations. `empty_mask` selects its empty cells."""
    row_mask = _find_annotation_rows(table, empty_mask)
    texts = [
        ", ".join(filter(None, map(format_cell, row)))
        for row in take_cell_rows(table.cells, np.flatnonzero(row_mask)).to_numpy()
    ]
    note = f"Skipped {format_rows(table.row_numbers[row_mask])}: text that is not part of the table."
    table = replace(table.take_rows(~row_mask, note), annotations=(*table.annotations, *texts))
    # A column with no header may have contained only a title or a footnote.
    column_mask = ~empty_mask.all(axis=0, where=~row_mask[:, None]) | [bool(header.text) for header in table.headers]
    if column_mask.all():
        return table
    return replace(table, headers=list(compress(table.headers, column_mask)), cells=table.cells.loc[:, column_mask])


def _find_annotation_rows(table: RawTable, empty_mask: BoolArray) -> BoolArray:
    """Return the mask of the footnotes after the last data row, and of the labels before it that name a basis."""
    mask = np.zeros(len(table), dtype=bool)
    sample = table.cells.iloc[: min(HEAD_ROW_COUNT, (len(table) + 1) // 2)].to_numpy()
    is_numeric = [any(is_number(cell) or _is_composition(str(cell)) for cell in column) for column in sample.T]
    for row in range(len(table) - 1, 0, -1):
        is_detached = table.row_numbers[row] - table.row_numbers[row - 1] > 1
        if not _is_footnote(list(map(format_cell, table.cells.iloc[row])), table.headers, is_numeric, is_detached):
            break
        mask[row] = True
    # A comma splits a label such as "Series B, wt%" into two cells.
    if (rows := np.flatnonzero((~empty_mask).sum(axis=1) <= min(2, len(table.headers) - 1))).size:
        mask[rows] |= list(map(_is_section_label, table.cells.iloc[rows].to_numpy()))
    return mask


def _is_composition(text: str) -> bool:
    """Return whether `text` is a composition, or starts like one and so is an invalid data cell."""
    return bool(_AMOUNT_AND_FORMULA.match(text) or len(parse_composition_cell(text) or ()) > 1)


def _is_section_label(row: np.ndarray) -> bool:
    texts = list(filter(None, map(format_cell, row)))
    return any(map(_is_basis_label, texts)) and not any(is_number(text) or _is_composition(text) for text in texts)


def _is_basis_label(text: str) -> bool:
    """Return whether `text` names a basis, and is not an amount such as `70 wt%`."""
    return bool(find_bases(text)) and not text[0].isdigit()


def _is_footnote(texts: list[str], headers: list[Header], is_numeric: list[bool], is_detached: bool) -> bool:
    """Return whether the row `texts` is a footnote. `is_detached` is True if an empty row precedes it."""
    indices = [index for index, text in enumerate(texts) if text]
    first_index, first_text = indices[0], texts[indices[0]]
    if not any(headers[index].text for index in indices) and first_index > 0:
        return True
    if any(map(_is_composition, texts)) or is_number(first_text) or is_blank(first_text):
        return False
    if any(_is_basis_label(texts[index]) for index in indices if is_numeric[index]):
        return True
    is_prose = bool(_PROSE.search(first_text) or find_bases(first_text))
    if any(map(is_number, texts)):
        # A separator within a footnote splits off a number, as in "Source: Smith, 1999".
        is_contiguous = indices[-1] - first_index < len(indices)
        return (
            is_prose and is_contiguous and 2 * len(indices) <= len(texts) and (is_numeric[first_index] or is_detached)
        )
    if is_prose:
        # In a table of only categories, a data row is prose too.
        return is_detached or any(is_numeric)
    return is_numeric[first_index] and len(indices) == 1 and (is_detached or len(texts) > 1)
