"""Stage 2, header: locating the header and the data rows among imported cells."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from symglass.chemistry.descriptors import get_known_components
from symglass.core.arrays import BoolArray, IntArray
from symglass.core.errors import SymglassError
from symglass.core.text import format_count
from symglass.data import raw_table
from symglass.data.annotations import remove_annotations
from symglass.data.headers import Header, find_bases
from symglass.data.merged_cells import fill_merged_cells
from symglass.data.numbers import CELL_TEXT_DTYPE, is_blank, is_number
from symglass.data.raw_table import Grid, RawTable, format_cell, format_rows, take_cell_rows
from symglass.data.second_headers import find_repeated_rows, reject_second_header
from symglass.units import parse_unit

_SUMMARY_LABEL = re.compile(r"(?i)(?:(?:grand |sub)?total|sum|mean|average|avg\.?|median|std?\.? ?dev\.?):?")
_EXTREMUM_LABEL = re.compile(r"(?i)(?:min|max)(?:imum|\.)?:?")
# These may also label a glass, so they denote a summary only next to a `_SUMMARY_LABEL`.
_STATISTIC_LABEL = re.compile(
    r"(?i)(?:(?:±|\+/?-)? ?[123]? ?(?:r?s\.? ?d|s\.? ?e(?:\.? ?m)?|σ|sigma)|std|stdev\.?[sp]|(?:std\.? ?|standard )"
    r"(?:deviation|err(?:or)?)|%? ?(?:rsd|cv)|var(?:iance)?|range|count|(?-i:n)|min(?:imum)?|max(?:imum)?)"
    r"\.?(?: ?\(?%\)?)?:?"
)
_NUMBER_START_CHARACTERS = "0123456789+-−.,<"
_UNIT_ROW_LABEL = re.compile(r"(?i)^units?:?$")
_RULE_CHARACTERS = "-–—−=_:+ "


class MissingHeaderError(SymglassError):
    """The table has no row of column names."""


class CellClasses(NamedTuple):
    empty_mask: BoolArray
    word_mask: BoolArray  # the cells that are not blank and do not start like a number
    number_mask: BoolArray  # the cells that start like a number
    summary_mask: BoolArray  # one per row
    rule_mask: BoolArray  # one per row: True if it is empty or dashed


def extract_table(grid: Grid, column_names: Sequence[str] = ()) -> RawTable:
    """Return the table in `grid`, without its title, summary rows, repeated headers and empty rows and columns.

    `column_names` replaces the header row, which `grid` may then lack.
    """
    if grid.has_column_labels:
        headers = _make_headers(column_names or list(grid.cells.columns), grid.cells, grid.provenance.name)
        return RawTable(grid.provenance, headers, grid.cells, np.arange(1, len(grid.cells) + 1))
    empty_mask, word_mask, number_mask, summary_mask, rule_mask = _classify_cells(grid.cells)
    rows = np.flatnonzero(~rule_mask)
    if not len(rows):
        raise SymglassError(f"{grid.provenance.name} is empty.")
    columns = np.flatnonzero(~empty_mask.all(axis=0))
    cells = grid.cells.iloc[:, columns]
    head = [list(map(format_cell, row)) for row in take_cell_rows(cells, rows[: raw_table.HEAD_ROW_COUNT]).to_numpy()]
    if column_names:
        return _extract_named_columns(grid, empty_mask, rows[_find_first_data_row(head) :], column_names)
    start, index, headers, titles = _parse_head(head, grid.provenance.name)
    header_cells = take_cell_rows(cells, rows[start : index + 1]).to_numpy()
    header_row, rows, row_numbers = rows[index], rows[index + 1 :], grid.cells.index.to_numpy() + 1
    notes = (*grid.notes, f"The header is in row {row_numbers[header_row]}.") if titles else grid.notes
    skip_mask = summary_mask[rows] | find_repeated_rows(cells, header_cells)[rows]
    if skip_mask.any():
        notes += (f"Skipped {format_rows(row_numbers[rows[skip_mask]])}: a summary or a repeat of the header.",)
    rows, annotations = rows[~skip_mask], (*grid.annotations, *titles)
    table = RawTable(
        grid.provenance,
        headers,
        take_cell_rows(cells, rows),
        row_numbers[rows],
        annotations,
        grid.separator,
        notes,
        grid.sheet_name,
    )
    empty_mask, word_mask, number_mask = (
        mask.T[columns].take(rows, axis=1).T for mask in (empty_mask, word_mask, number_mask)
    )
    reject_second_header(table, word_mask, number_mask)
    cells, empty_mask = fill_merged_cells(table.cells, empty_mask, grid.merged_ranges)
    table = remove_annotations(replace(table, cells=cells), empty_mask)
    if grid.separator and not table.headers[-1].text:
        _check_last_column(table)
    return table


def _check_last_column(table: RawTable) -> None:
    """Reject a numeric last column if only the first column has a header, because that header is a title."""
    number_mask = ~np.isnan(table.parse_numbers(len(table.headers) - 1).values)
    if number_mask.mean() > 0.5 and not any(header.text for header in table.headers[1:]):
        raise _make_missing_header_error(table.name)


def _make_missing_header_error(table_name: str) -> MissingHeaderError:
    return MissingHeaderError(
        f"{table_name} has no header row. "
        "Add one name per column above the data, and quote a name that contains the separator."
    )


def _make_headers(labels: Sequence[object], cells: pd.DataFrame, table_name: str) -> list[Header]:
    if len(labels) != cells.shape[1]:
        column_count, name_count = format_count(cells.shape[1], "column"), format_count(len(labels), "column name")
        raise SymglassError(f"{table_name} has {column_count}, but received {name_count}. Give one name per column.")
    return [Header(format_cell(label)) for label in labels]


def _find_first_data_row(head: list[list[str]]) -> int:
    """Return the index of the first row with two numbers. A line of an instrument's preamble has at most one."""
    return next((index for index, row in enumerate(head) if sum(map(is_number, row)) > 1), 0)


def _extract_named_columns(grid: Grid, empty_mask: BoolArray, rows: IntArray, column_names: Sequence[str]) -> RawTable:
    cells = grid.cells.iloc[rows, np.flatnonzero(~empty_mask[rows].all(axis=0))]
    headers = _make_headers(column_names, cells, grid.provenance.name)
    return RawTable(
        grid.provenance, headers, cells, cells.index.to_numpy() + 1, separator=grid.separator, notes=grid.notes
    )


def _find_leading_digits(column: pd.Series) -> BoolArray:
    """Return the mask of the cells that start with a digit, if `column` is from a text file. Otherwise it is empty."""
    if column.dtype != CELL_TEXT_DTYPE:
        return np.zeros(len(column), dtype=bool)
    texts = pa.array(column.array)
    return np.asarray(pc.and_(pc.greater_equal(texts, "0"), pc.less(texts, chr(ord("9") + 1))).fill_null(False))


def _get_class_text(cell: Any) -> str:
    return cell.strip() if isinstance(cell, str) else "" if is_blank(cell) else "0"


def _classify_texts(texts: list[str]) -> BoolArray:
    """Return five rows: whether each of `texts` is empty, a word, a number, a summary label and a rule."""
    classes = []
    for text in texts:
        is_word, has_value = text[:1] not in _NUMBER_START_CHARACTERS, not is_blank(text)
        is_summary, is_rule = is_word and bool(_SUMMARY_LABEL.fullmatch(text)), not text.strip(_RULE_CHARACTERS)
        classes.append((not text, is_word and has_value, not is_word and has_value, is_summary, is_rule))
    return np.array(classes, dtype=bool).reshape(-1, 5).T


def _classify_cells(cells: pd.DataFrame) -> CellClasses:
    empty_mask, word_mask, number_mask = np.empty((3, cells.shape[1], len(cells)), dtype=bool)
    summary_mask, (rule_mask, unlabeled_mask) = np.zeros(len(cells), dtype=bool), np.ones((2, len(cells)), dtype=bool)
    for index, (_, column) in enumerate(cells.items()):
        rows = np.flatnonzero(~_find_leading_digits(column))
        codes, unique_cells = pd.factorize(column.iloc[rows], use_na_sentinel=False)
        classes = np.repeat(_classify_texts(["0"]), len(cells), axis=1)
        classes[:, rows] = _classify_texts(list(map(_get_class_text, unique_cells.tolist())))[:, codes]
        empty_mask[index], word_mask[index], number_mask[index], label_mask, dash_mask = classes
        summary_mask |= label_mask & unlabeled_mask
        unlabeled_mask &= empty_mask[index]
        rule_mask &= dash_mask
    return CellClasses(empty_mask.T, word_mask.T, number_mask.T, _extend_summary_rows(cells, summary_mask), rule_mask)


def _extend_summary_rows(cells: pd.DataFrame, summary_mask: BoolArray) -> BoolArray:
    """Return `summary_mask` with the adjacent rows whose first non-empty cell names a statistic."""
    mask, row_indices = summary_mask.copy(), cells.index.to_numpy()
    for summary_row in np.flatnonzero(summary_mask):
        # SD or SE above a summary may end an alphabetical series of glasses, so only extrema extend it upward.
        for step, pattern in ((1, _STATISTIC_LABEL), (-1, _EXTREMUM_LABEL)):
            row = summary_row + step
            while 0 <= row < len(mask) and row_indices[row] - row_indices[row - step] == step:
                texts = (_get_class_text(cells.iat[row, index]) for index in range(cells.shape[1]))
                if not pattern.fullmatch(next(filter(None, texts), "")):
                    break
                mask[row] = True
                row += step
    return mask


def _parse_head(head: list[list[str]], table_name: str) -> tuple[int, int, list[Header], list[str]]:
    """Return the indices in `head` of the header's first and last row, the headers, and the text of each title row."""
    start = index = _find_header_row(head, table_name)
    texts, title_rows = head[index], head[:index]
    if title_rows and sum(map(bool, title_rows[-1])) > 1:
        start, texts = index - 1, _merge_header_rows(title_rows[-1], texts)
    if any(is_number(text) for row in head[index + 2 :] for text in row) and _is_unit_row(head[index + 1]):
        index += 1
        units = [_UNIT_ROW_LABEL.sub("", text) for text in map(_strip_brackets, head[index])]
        texts = [text if is_blank(unit) else _append_unit(text, unit, table_name) for text, unit in zip(texts, units)]
    # A cell that became a header is not a title, because its unit is that of its column.
    titles = ([text for text in row if text and text not in texts] for row in title_rows)
    return start, index, list(map(Header, texts)), [", ".join(row) for row in titles if row]


def _append_unit(text: str, unit_text: str, table_name: str) -> str:
    """Return the header `text` with `unit_text` from the row of units, unless it already states that unit."""
    header = Header(text[: raw_table.MAX_HEADER_LENGTH])
    unit_header = Header(f"{header.name} ({unit_text[: raw_table.MAX_HEADER_LENGTH]})")
    unit, row_unit = header.unit if header.unit_text else None, unit_header.unit
    if header.basis and (bases := find_bases(f" {unit_text}")):
        is_same = header.basis in bases
    elif header.unit_text == unit_text or (header.basis and unit_text == "%"):
        is_same = True
    elif unit and row_unit and unit.text == row_unit.text:
        is_same = np.allclose((unit.scale, unit.offset), (row_unit.scale, row_unit.offset), atol=0)
    else:
        return f"{text} ({unit_text})".strip()
    if not is_same:
        raise SymglassError(
            f"The column '{text}' of {table_name} has the unit '{unit_text}' in the row of units. Remove either unit."
        )
    return text


def _merge_header_rows(upper_texts: list[str], texts: list[str]) -> list[str]:
    """Complete `texts` from the row above it. The text of a merged cell is stored in its top left cell."""
    texts = [text or upper_text for text, upper_text in zip(texts, upper_texts)]
    group_bases = [Header(text).basis for text in pd.Series(upper_texts).replace("", None).ffill().fillna("")]
    bases = [
        basis if is_component(text) and not Header(text).basis else None for text, basis in zip(texts, group_bases)
    ]
    if not {"mol", "wt"} <= set(bases):
        return texts
    return [f"{text} ({basis}%)" if basis else text for text, basis in zip(texts, bases)]


def _find_header_row(head: list[list[str]], table_name: str) -> int:
    widths = [sum(map(bool, row)) for row in head]
    number_counts = [sum(map(is_number, row)) for row in head]
    text_row_mask = [width > 2 * number_count for width, number_count in zip(widths, number_counts)]
    median_width = np.median(widths[len(head) // 2 :])
    index = next((i for i, width in enumerate(widths) if text_row_mask[i] and width >= 0.5 * median_width), None)
    if index is None or any(count > max(1, 0.6 * median_width) for count in number_counts[:index]):
        raise _make_missing_header_error(table_name)
    # A title row can be as wide as a narrow table, so a later text row with more cells or components is preferred.
    for i in range(index + 1, len(head) - 1):
        if number_counts[i] > 1 or (number_counts[i] and not text_row_mask[i] and widths[i] >= median_width):
            break
        is_preferred = widths[i] > widths[index] or count_components(head[i]) > count_components(head[index]) + 1
        if is_preferred and not number_counts[i] and any(number_counts[i:]) and not _is_unit_row(head[i]):
            index = i
    return index


def is_component(text: str) -> bool:
    return len(text) <= raw_table.MAX_HEADER_LENGTH and Header(text).substance.lower() in get_known_components()


def count_components(texts: Iterable[str]) -> int:
    return sum(map(is_component, texts))


def _strip_brackets(text: str) -> str:
    return text[1:-1] if text[:1] + text[-1:] in ("()", "[]") else text


def _is_unit_row(row: list[str]) -> bool:
    """Return whether `row` has no number, and more than half of its cells are units or in brackets."""
    texts = [text for text in row if not is_blank(text) and not _UNIT_ROW_LABEL.fullmatch(text)]
    if any(map(is_number, texts)) or count_components(map(_strip_brackets, texts)) == len(texts):
        return False
    units = [text for text in texts if _strip_brackets(text) != text or find_bases(f" {text}") or parse_unit(text)]
    return 2 * len(units) > len(texts)
