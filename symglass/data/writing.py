"""Writing of CSV, TSV and xlsx tables, with protection against formula injection."""

import codecs
import io
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype, is_numeric_dtype

from symglass.core.arrays import FloatArray
from symglass.core.files import FilePath, write_atomically
from symglass.data.numbers import is_exact_number
from symglass.expression.notation import format_number

# Batches bound the memory of the intermediate texts, and Arrow releases the GIL while it formats one.
BATCH_CELL_COUNT = 300_000
MIN_BATCH_ROWS = 12_500
THREAD_COUNT = 2
# Between these magnitudes, Arrow formats a float as `format_number` does.
_POSITIONAL_RANGE = (1e-4, 1e9)


def escape_formula(cell: Any) -> Any:
    """Prefix `cell` with an apostrophe if Excel would evaluate it as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) and cell.strip("- ")
    return f"'{cell}" if is_formula and not is_exact_number(cell) else cell


def _format_floats(values: FloatArray) -> pa.Array:
    """Return the text of `format_number` for each of `values`, and an empty one for NaN."""
    magnitudes, codes = np.abs(values), np.isnan(values).astype(np.int32)
    arrow_mask = (magnitudes >= _POSITIONAL_RANGE[0]) & (magnitudes < _POSITIONAL_RANGE[1])
    other_mask = (magnitudes > 0) & ~arrow_mask
    arrow_texts = pa.array(values[arrow_mask]).cast(pa.string())
    if len(arrow_texts) == len(values):
        return arrow_texts
    texts = ["0", "", *map(format_number, values[other_mask])]
    codes[other_mask], codes[arrow_mask] = np.arange(2, len(texts)), len(texts) + np.arange(len(arrow_texts))
    return pa.concat_arrays([pa.array(texts), arrow_texts]).take(codes)


def _format_field(cell: Any, separator: str) -> str:
    """Return the text of `cell`, escaped, and quoted where necessary."""
    if pd.isna(cell) is True:
        return ""
    text = format_number(cell) if isinstance(cell, float | np.floating) else str(escape_formula(cell))
    needs_quotes = separator in text or '"' in text or "\n" in text or "\r" in text
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text


def _format_column(column: pd.Series, separator: str) -> pa.Array:
    if column.dtype == float:
        return _format_floats(column.to_numpy())
    # Each distinct cell is formatted once, except in a column of mixed types, where 1 would equal True.
    is_mixed = column.dtype == object and infer_dtype(column) != "string"
    codes, cells = (np.arange(len(column)), column) if is_mixed else pd.factorize(column, use_na_sentinel=False)
    return pa.array([_format_field(cell, separator) for cell in cells.tolist()], pa.string()).take(codes)


def _join_fields(columns: list[pa.Array], separator: str) -> bytes:
    # An empty line would be skipped by a reader, so a lone empty field is quoted.
    lines = pc.binary_join_element_wise(*columns, separator)
    lines = lines if len(columns) > 1 else pc.if_else(pc.equal(lines, ""), '""', lines)
    text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0]
    return bytes(text.as_buffer()) + b"\n"


def _encode_rows(frame: pd.DataFrame, separator: str) -> bytes:
    return _join_fields([_format_column(column, separator) for _, column in frame.items()], separator)


def _encode_batches(frame: pd.DataFrame, separator: str) -> Iterator[bytes]:
    # Excel needs the byte-order mark to read non-ASCII text.
    text_columns = (column for _, column in frame.items() if not is_numeric_dtype(column.dtype))
    texts = chain(frame.columns, *(column.astype(str).unique() for column in text_columns))
    yield b"" if all(str(text).isascii() for text in texts) else codecs.BOM_UTF8
    yield _join_fields([pa.array([_format_field(str(header), separator)]) for header in frame], separator)
    row_count = max(MIN_BATCH_ROWS, BATCH_CELL_COUNT // frame.shape[1])
    batches = [frame.iloc[start : start + row_count] for start in range(0, len(frame), row_count)]
    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        yield from pool.map(partial(_encode_rows, separator=separator), batches, buffersize=THREAD_COUNT)


def encode_csv(frame: pd.DataFrame, separator: str = ",") -> bytes:
    return b"".join(_encode_batches(frame, separator))


def write_table(frame: pd.DataFrame, path: FilePath) -> Path:
    """Write `frame` as xlsx, TSV or CSV, according to the suffix of `path`."""
    suffix = Path(path).suffix.lower()
    if suffix != ".xlsx":
        return write_atomically(path, _encode_batches(frame, "\t" if suffix == ".tsv" else ","))
    content = io.BytesIO()
    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    frame.to_excel(content, index=False, engine="xlsxwriter", engine_kwargs={"options": options})
    return write_atomically(path, content.getvalue())
