"""The importer of delimited text."""

import csv
import io
import re
import string
from collections import Counter
from contextlib import suppress
from itertools import islice

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from symglass.core.errors import SymglassError
from symglass.data.dataset import Provenance
from symglass.data.importers.limits import MAX_BYTES, check_size
from symglass.data.importers.spaces import detect_space_layout, split_space_separated_text
from symglass.data.numbers import CELL_TEXT_DTYPE
from symglass.data.raw_table import HEAD_ROW_COUNT, Grid, check_column_count

# Unrestricted detection is unreliable on a table with only a few non-ASCII characters.
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252")
# The comma is the last candidate and has the lowest priority in a tie, because it is also a decimal mark.
SEPARATORS = "\t;|,"
SAMPLE_LENGTH = 2_000_000  # the number of leading bytes from which the separator is inferred
SAMPLE_LINE_COUNT = 10 * HEAD_ROW_COUNT
_TEXT_BYTES = string.printable.encode()
_SEPARATOR_LINE = re.compile(rb'(?i)"?sep=([\t !#-/:-@^|~])"?[\t ,;]*(?=[\r\n])')


def import_text(content: bytes, name: str) -> Grid:
    content, separator = _convert_to_utf8(content, name), ""
    if match := _SEPARATOR_LINE.match(content):
        content, separator = content[match.end() :], match[1].decode()
    if not content or content.isspace():
        raise SymglassError(f"{name} is empty.")
    try:
        return _split_text(content, separator, name)
    except (csv.Error, pd.errors.ParserError) as error:
        reason = str(error).strip().removeprefix("Error tokenizing data. C error: ")
        raise SymglassError(f"Cannot read {name} as a table: {reason}.") from error


def _convert_to_utf8(content: bytes, name: str) -> bytes:
    """Return `content` in UTF-8, without the DOS end-of-file character."""
    if not content.translate(None, _TEXT_BYTES):
        return content
    import chardet  # deferred, because ASCII needs no detection

    encoding = chardet.detect(content, max_bytes=MAX_BYTES, include_encodings=ENCODINGS)["encoding"]
    if encoding is None or "\0" in (text := content.decode(encoding, errors="replace")):
        raise SymglassError(f"{name} is not a text table. Save it as CSV UTF-8 or as xlsx.")
    return text.rstrip("\x1a").encode()


def _split_text(content: bytes, stated_separator: str, name: str) -> Grid:
    sample = content[:SAMPLE_LENGTH].decode(errors="ignore")
    widths = {separator: _count_cells_per_line(sample, separator) for separator in stated_separator or SEPARATORS}
    separator = max(widths, key=lambda candidate: _score_regularity(widths[candidate]))
    # The commas of a space-separated table are decimal marks, which are regular too.
    is_uncertain = not stated_separator and (separator == "," or _score_regularity(widths[separator]) < 1)
    if is_uncertain or separator == " ":
        lines = sample.splitlines()[:SAMPLE_LINE_COUNT]
        if layout := detect_space_layout(lines):
            return Grid(Provenance(name), split_space_separated_text(content.decode(), layout, name), separator=" ")
    column_count = max(widths[separator])
    check_column_count(name, column_count)
    check_size(name, cell_count=column_count * content.count(b"\n"))
    return Grid(Provenance(name), _read_cells(content, separator, column_count), separator=separator)


def _read_cells(content: bytes, separator: str, column_count: int) -> pd.DataFrame:
    """Return the cells of `content`.

    Arrow's parser is several times faster than that of pandas, but only the latter accepts rows of unequal length,
    skips the spaces before a cell, and reports an unclosed quote.
    """
    if _is_strict_csv(content, separator):
        with suppress(pa.ArrowInvalid):
            return _read_strict_cells(content, separator, column_count)
    options = {"na_filter": False, "skip_blank_lines": False, "skipinitialspace": True}
    return pd.read_csv(io.BytesIO(content), sep=separator, names=range(column_count), dtype=object, **options).astype(
        CELL_TEXT_DTYPE
    )


def _is_strict_csv(content: bytes, separator: str) -> bool:
    """Return whether no cell of `content` starts with a space, and every quote is part of a quoted cell."""
    cell_character = rf"[^{re.escape(separator)}\r\n]"
    # Each pattern starts with a literal, for which `re` scans quickly.
    leading_space = rf" (?<!{cell_character} )"
    quoted_cell = rf'"(?<!{cell_character}")(?:[^"]++|"")*+"(?!{cell_character})'
    return not re.search(leading_space.encode(), content) and b'"' not in re.sub(quoted_cell.encode(), b"", content)


def _read_strict_cells(content: bytes, separator: str, column_count: int) -> pd.DataFrame:
    names = list(map(str, range(column_count)))
    table = arrow_csv.read_csv(
        pa.BufferReader(content),
        arrow_csv.ReadOptions(column_names=names),
        arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in content, ignore_empty_lines=False),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return table.to_pandas(types_mapper=pd.ArrowDtype, use_threads=False).set_axis(range(column_count), axis=1)


def _count_cells_per_line(text: str, separator: str) -> list[int]:
    lines = io.StringIO(text, newline="")
    rows = filter(None, csv.reader(lines, delimiter=separator, skipinitialspace=True))
    return [len(row) for row in islice(rows, SAMPLE_LINE_COUNT)] or [1]


def _score_regularity(widths: list[int]) -> float:
    """Return the number of lines with the modal cell count. A modal count of 1 scores below any other."""
    width, line_count = Counter(widths).most_common(1)[0]
    return line_count if width > 1 else 0.5 * (line_count == len(widths))
