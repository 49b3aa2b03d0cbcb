"""Parsing of numeric cells, with decimal commas, thousands marks, uncertainties and detection-limit marks."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from symglass.core.arrays import BoolArray, FloatArray

# The cells of a text file. They need no Python object each, and their offsets are half the size of those of `str`.
CELL_TEXT_DTYPE = pd.ArrowDtype(pa.string())
BLANK_TEXTS = {"", "-", "--", "–", "—", "−", "n/a", "na", "n.a.", "nan", "#n/a", "n.d.", "null", "none"}
MAX_NUMBER_LENGTH = 60  # bounds the backtracking of the patterns for an uncertainty
_MARK_SAMPLE_ROW_COUNT = 300

# Maps full-width characters to ASCII, and deletes zero-width characters.
_ASCII_TRANSLATION = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | dict.fromkeys((0x200B, 0xFEFF))
_PLAIN_NUMBER = re.compile(r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?")
_GROUPED_NUMBER = re.compile(r"[+-]?[1-9][0-9]{0,2}([ .,'’])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?")
_AMBIGUOUS_NUMBER = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_AMBIGUITY_PROBLEM = (
    "could have a decimal mark or a thousands mark; "
    "write it without the thousands mark, or with another number of decimals"
)
_UNSIGNED_NUMBER = r"[0-9.,]*[0-9]"
_PLUS_MINUS = r"(?:±|\+ ?/? ?-)"
# The first group is the value, and the second is an exponent that applies to both the value and its uncertainty.
_UNCERTAIN_NUMBERS = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(.+?) ?%? ?{_PLUS_MINUS} ?{_UNSIGNED_NUMBER}()",
        # Otherwise an exponent is ambiguous: 1.2 ± 0.1e-5 may mean (1.2 ± 0.1)e-5.
        rf"([^e]+e[+-]?[0-9]+|-?0[.,]0[0-9]*) ?{_PLUS_MINUS} ?{_UNSIGNED_NUMBER}e[+-]?[0-9]+()",
        rf"(.+?) ?\( ?{_PLUS_MINUS}? ?{_UNSIGNED_NUMBER} ?%? ?\)(e[+-]?[0-9]+|)",
        rf"\((.+?) ?{_PLUS_MINUS} ?{_UNSIGNED_NUMBER}\)(e[+-]?[0-9]+|)",
    )
)
# These also mean "not determined", so outside a composition they are blank. Nd is neodymium.
_NOT_DETECTED_MARK = re.compile(r"(?!Nd$)(?i:n[./ ]{0,2}d\.?|not? ?det(?:\.|ected|ermined)?|not analy[sz]ed)")
_DETECTION_MARK = re.compile(
    r"(?i)tr\.?|traces?|b[./ ]{0,2}d\.?|bl[dq]|bql|(?:<|below) ?det(?:\.|ection)(?: limits?)?"
    r"|(?:<|b\.?|below)? ?(?:m?d\.? ?l|l\.?[ol]\.?[dq]|ld)\.?|< ?[0-9]{1,4} ?pp[mb]"
    r"|(?:<=?|≤) ?(?P<limit>[0-9]*[.,]?[0-9]+(?:e-[0-9]+)?)"
)

# Pairs of a row mask and the predicate of an error message about the cells in those rows.
type CellErrors = tuple[tuple[BoolArray, str], ...]


class Numbers(NamedTuple):
    values: FloatArray  # NaN where a cell is blank, invalid or a detection-limit mark
    invalid_mask: BoolArray
    ambiguous_mask: BoolArray  # the invalid cells such as 1,234, whose mark may be a decimal or a thousands mark
    censored_mask: BoolArray  # the marks such as <0.01 or tr, which are valid only in a composition
    text_mask: BoolArray  # the cells that `values` does not fully represent: invalid, marked or with an uncertainty
    detection_limits: FloatArray | None = None  # 0 for a mark that states no limit, and NaN for any other cell

    @property
    def errors(self) -> CellErrors:
        return (
            (self.ambiguous_mask, _AMBIGUITY_PROBLEM),
            (self.invalid_mask, "is not a finite number"),
            (self.censored_mask, "is a limit or a detection mark, not a measured value"),
        )


def normalize_cell(cell: str) -> str:
    return " ".join(cell.translate(_ASCII_TRANSLATION).split())


def _normalize_number(cell: str) -> str:
    return normalize_cell(cell).replace("−", "-").replace("–", "-").lstrip("'").removesuffix("%").strip()


def is_blank(cell: Any) -> bool:
    return cell.strip().lower() in BLANK_TEXTS if isinstance(cell, str) else pd.isna(cell) is True


def is_exact_number(text: str) -> bool:
    """Return whether `text` is one number, with no uncertainty."""
    return _matches_number(_normalize_number(text))


def _matches_number(text: str) -> bool:
    return bool(_PLAIN_NUMBER.fullmatch(text) or _GROUPED_NUMBER.fullmatch(text))


def _extract_number(cell: str) -> tuple[str, bool]:
    """Return the text of the value in `cell`, which is empty if there is none, and whether it has an uncertainty."""
    if _matches_number(text := _normalize_number(cell)):
        return text, False
    if len(text) <= MAX_NUMBER_LENGTH and ("(" in text or "±" in text or "+" in text):
        for pattern in _UNCERTAIN_NUMBERS:
            if (match := pattern.fullmatch(text)) and _matches_number(value := match[1] + match[2]):
                return value, True
    return "", False


def is_number(cell: Any) -> bool:
    if not isinstance(cell, str):
        return isinstance(cell, int | float | np.number) and not isinstance(cell, bool)
    return bool(_extract_number(cell)[0])


def find_decimal_marks(cells: Iterable[Any]) -> set[str]:
    """Return the marks that some of `cells` use unambiguously as a decimal mark."""
    texts = (_extract_number(cell)[0] for cell in cells if isinstance(cell, str))
    return {mark for text in texts if not _AMBIGUOUS_NUMBER.fullmatch(text) for mark in _get_decimal_mark(text)}


def _get_decimal_mark(text: str) -> str:
    marks = re.sub(r"[^.,]", "", text)
    return marks[-1] if marks and marks.count(marks[-1]) == 1 else ""


def _is_decimal_mark(mark: str, cells: list[Any], table_marks: set[str], separator: str) -> bool | None:
    """Infer from `cells`, then from `table_marks`, whether `mark` in 1,234 or 1.234 is decimal. None is undecided."""
    column_marks = find_decimal_marks(cells)
    marks = column_marks or table_marks
    if mark in column_marks or marks == {mark}:
        return True
    has_hundreds = any(re.fullmatch(r"\d{3}(\.0)?", _extract_number(str(cell))[0]) for cell in cells)
    if marks:
        return False if has_hundreds and mark not in marks else None
    if mark == ".":
        return None if has_hundreds and separator == ";" else True
    return True if separator == ";" and not has_hundreds else None


def _parse_plain_column(column: pd.Series) -> FloatArray | None:
    """Convert `column` with Arrow. Return None unless each cell is an empty text or a plain, unambiguous number."""
    if column.dtype != CELL_TEXT_DTYPE:
        return None
    texts = pa.array(column.array)
    empty_mask = np.asarray(pc.binary_length(texts)) == 0
    try:
        values = np.asarray((pc.if_else(empty_mask, None, texts) if empty_mask.any() else texts).cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    if not (np.isfinite(values) | empty_mask).all():
        return None
    # One unambiguous decimal point decides all others, so the first rows usually suffice.
    for row_count in (_MARK_SAMPLE_ROW_COUNT, len(texts)):
        marked_texts = texts[:row_count].filter(pc.match_substring(texts[:row_count], "."))
        if not pc.all(pc.match_substring_regex(marked_texts, f"^{_AMBIGUOUS_NUMBER.pattern}$"), min_count=0).as_py():
            return values
    return None if len(marked_texts) else values


def parse_number_cells(column: pd.Series, table_marks: set[str], separator: str) -> Numbers:
    """Parse each distinct cell of `column`. `table_marks` and the file's `separator` resolve ambiguous marks."""
    # The result is cached, so a valid column allocates no masks, and a float column shares its values with the table.
    empty_mask = np.broadcast_to(False, len(column))
    if pd.api.types.is_numeric_dtype(column.dtype):
        values = column.to_numpy(dtype=float, na_value=np.nan)
        if (infinite_mask := np.isinf(values)).any():
            return Numbers(
                np.where(infinite_mask, np.nan, values), infinite_mask, empty_mask, empty_mask, infinite_mask
            )
        return Numbers(values, empty_mask, empty_mask, empty_mask, empty_mask)
    if (plain_values := _parse_plain_column(column)) is not None:
        return Numbers(plain_values, empty_mask, empty_mask, empty_mask, empty_mask)
    codes, unique_cells = pd.factorize(column, use_na_sentinel=False)
    values, *masks, limits = _parse_cells(unique_cells.tolist(), table_marks, separator)
    row_masks = [mask[codes] if mask.any() else empty_mask for mask in masks]
    return Numbers._make([values[codes], *row_masks, None if np.isnan(limits).all() else limits[codes]])


def _parse_cells(cells: list[Any], table_marks: set[str], separator: str) -> tuple[np.ndarray, ...]:
    """Return the fields of `Numbers` for `cells`."""
    values, limits = np.full((2, len(cells)), np.nan)
    ambiguous_mask, censored_mask, uncertain_mask, blank_mask = np.zeros((4, len(cells)), dtype=bool)
    is_decimal = cache(lambda mark: _is_decimal_mark(mark, cells, table_marks, separator))
    for index, cell in enumerate(cells):
        if not isinstance(cell, str):
            values[index], blank_mask[index] = cell if is_number(cell) else np.nan, is_blank(cell)
            continue
        text, uncertain_mask[index] = _extract_number(cell)
        if text:
            mark = _get_decimal_mark(text)
            if _AMBIGUOUS_NUMBER.fullmatch(text):
                ambiguous_mask[index] = is_decimal(mark) is None
                mark = mark if is_decimal(mark) else ""
            thousands_marks = " .,'’".replace(mark, "")
            values[index] = float(re.sub(f"[{thousands_marks}]", "", text).replace(",", "."))
        elif _NOT_DETECTED_MARK.fullmatch(text := _normalize_number(cell)):
            limits[index] = 0
        elif match := _DETECTION_MARK.fullmatch(text):
            limits[index], censored_mask[index] = float((match["limit"] or "0").replace(",", ".")), True
        else:
            blank_mask[index] = is_blank(cell)
    mark_mask = ~np.isnan(limits)
    invalid_mask = ambiguous_mask | ~(np.isfinite(values) | blank_mask | mark_mask)
    values[invalid_mask] = np.nan
    return values, invalid_mask, ambiguous_mask, censored_mask, invalid_mask | mark_mask | uncertain_mask, limits
