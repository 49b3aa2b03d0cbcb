"""The tables of an equation's constants, fitted tables, linear sums and descriptors."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import batched, zip_longest

from symglass.equation.model import Equation
from symglass.equation.summary import FORMER_WEIGHT, MODIFIER_WEIGHT_TABLE, TableBlock, group_tables
from symglass.equation.values import STATUS_LABELS, Constant, Value
from symglass.expression.notation import format_number
from symglass.manuscript.document import Cell, CrossReference, Number, Table, TableColumn, Text, join_series, join_text
from symglass.manuscript.linear_sums import LinearSum
from symglass.manuscript.notation import (
    STATUS_MARKERS,
    Notation,
    build_table,
    convert_to_number,
    extract_common_exponent,
    typeset_column_unit,
    typeset_component,
    typeset_letter,
    typeset_quantity,
    typeset_unit,
)
from symglass.manuscript.references import describe_source
from symglass.manuscript.table_layout import estimate_column_widths, shorten_errors

MAX_LISTED_KEYS = 4
MAX_LEADING_ZEROS = 6  # a smaller error, as of an exact fit, has its own power of ten
MAX_BLOCK_COUNT = 3
MAX_UNBROKEN_ROWS = 50  # a longer table may continue on a page where a blank label would be ambiguous
MAX_FOLDED_WIDTH = 58  # in em; it fits the page of both writers
NO_VALUE = "–"


def _describe_values(values: Iterable[Value]) -> list[Text]:
    """Return the sentences that explain the markers and the digits of `values`."""
    values = list(values)
    statuses = {value.status for value in values}
    sentences: list[Text] = [
        f"{marker} {STATUS_LABELS[status].capitalize()}."
        for status, marker in STATUS_MARKERS.items()
        if status in statuses
    ]
    # An error has more than two significant digits only if its value needs them.
    errors = (convert_to_number(value).error for value in values if value.is_coefficient)
    if any(len((error.replace(".", "") if "." in error else error.rstrip("0")).lstrip("0")) > 2 for error in errors):
        sentences.append("All printed digits are needed to reproduce the predictions.")
    return sentences


def _build_constant_row(name: str, constant: Constant, notation: Notation) -> list[Cell]:
    number = convert_to_number(constant)
    error: Cell = Number(number.error, exponent=number.exponent) if number.error else NO_VALUE
    if number.error.startswith("0." + "0" * MAX_LEADING_ZEROS):
        mantissa, _, exponent = f"{constant.error:.1e}".partition("e")
        error = Number(mantissa, exponent=int(exponent))
    return [notation.typeset_name(name), replace(number, error=""), error, typeset_unit(constant.unit) or NO_VALUE]


def _describe_fixed_constants(constants: Mapping[str, Constant], notation: Notation) -> Iterator[Text]:
    names_by_origin = defaultdict(list)
    for name, constant in constants.items():
        if constant.status not in ("fitted", *STATUS_MARKERS):
            origin = describe_source(constant.source) or STATUS_LABELS[constant.status] or "not fitted"
            names_by_origin[origin].append(notation.typeset_name(name))
    for origin, names in names_by_origin.items():
        yield t"{join_series(names)}: {notation.typeset_prose(origin.rstrip('.'))}."


def _get_sort_key(name: str, constant: Constant) -> tuple[bool, str, int]:
    """Sort the coefficients first, and c2 before c10."""
    stem = name.rstrip("0123456789")
    return not constant.is_coefficient, stem, int(name.removeprefix(stem)[:9] or 0)


def build_constant_table(constants: Mapping[str, Constant], notation: Notation) -> Table:
    constants = dict(sorted(constants.items(), key=lambda item: _get_sort_key(*item)))
    rows = [_build_constant_row(name, constant, notation) for name, constant in constants.items()]
    note = join_text([*_describe_values(constants.values()), *_describe_fixed_constants(constants, notation)])
    caption = t"Coefficients of {CrossReference('equation')}."
    return Table("constants", caption, ["Symbol", "Value", "Standard error", "Unit"], rows, note)


def _list_sum_rows(name: str, linear_sum: LinearSum, equation: Equation, notation: Notation) -> Iterator[list[Cell]]:
    """Yield the sum's label, a term and its coefficient."""
    cells, exponent = extract_common_exponent([convert_to_number(value) for _, value in linear_sum.values()])
    label = join_text([notation.typeset_name(name), typeset_column_unit(equation.features[name].unit, exponent)])
    for term, cell in zip(linear_sum, cells):
        yield [label, notation.typeset_expression(term), cell]


def _fold_rows(rows: list[list[Cell]], block_count: int) -> list[list[Cell]]:
    """Set `rows` in `block_count` blocks side by side. Within a short block, a repeated first cell is blank."""
    blocks: list[list[list[Cell]]] = []
    for block in batched(rows, height := math.ceil(len(rows) / block_count), strict=False):
        labels = ["", *(row[0] if height <= MAX_UNBROKEN_ROWS else "" for row in block)]
        blocks.append([["" if row[0] is label else row[0], *row[1:]] for row, label in zip(block, labels)])
    blank_row: list[Cell] = [""] * len(rows[0])
    return [[cell for row in line for cell in row] for line in zip_longest(*blocks, fillvalue=blank_row)]


def build_sum_table(sums: Mapping[str, LinearSum], equation: Equation, notation: Notation) -> Table:
    """List the terms of each sum. Most terms occur in few sums, so a matrix would be mostly blank and too wide."""
    rows = [row for item in sums.items() for row in _list_sum_rows(*item, equation, notation)]
    header: list[Text] = ["Sum", t"Term {typeset_letter('z', 'k')}", t"Coefficient {typeset_letter('β', 'k')}"]
    caption = t"Coefficients of the sums in {CrossReference('equation')}, with their standard errors."
    sentences = _describe_values(value for linear_sum in sums.values() for _, value in linear_sum.values())
    note = join_text(["A coefficient has the unit of its sum divided by that of its term.", *sentences])
    for block_count in range(MAX_BLOCK_COUNT, 0, -1):
        folded_rows = _fold_rows(rows, block_count)
        table = Table("sums", caption, header * (len(folded_rows[0]) // len(header)), folded_rows, note)
        if sum(estimate_column_widths(shorten_errors(table, MAX_FOLDED_WIDTH))) <= MAX_FOLDED_WIDTH:
            break
    return table


def _describe_sources(entries: Iterable[tuple[str, Value]], key_count: int, notation: Notation) -> Text:
    """Return the sources of `entries`, with the keys of each. A source of most of `key_count` keys is the default."""
    keys_by_source: dict[str, dict[str, None]] = defaultdict(dict)
    for key, entry in entries:
        keys_by_source[describe_source(entry.source).rstrip(".")][key] = None
    keys_by_source.pop("", None)
    phrases: list[Text] = []
    for source, keys in sorted(keys_by_source.items(), key=lambda item: -len(item[1])):
        subset = (
            join_series(map(notation.typeset_prose, keys)) if len(keys) <= MAX_LISTED_KEYS else f"{len(keys)} entries"
        )
        phrases.append(
            (notation.typeset_prose(source), (" for ", subset) if phrases or len(keys) <= key_count / 2 else "")
        )
    return join_text(phrases, "; ")


def _list_source_sentences(block: TableBlock, notation: Notation) -> Iterator[Text]:
    """Yield one sentence for the tables that share their sources, and one for all entries that are conventions."""
    names_by_sources, conventions = defaultdict(list), []
    for name, table in block.tables.items():
        entries = [(key, table.entries[key]) for key in block.glass_counts]
        conventions += [(key, entry) for key, entry in entries if entry.status == "convention"]
        entries = [(key, entry) for key, entry in entries if entry.status not in ("fitted", "convention")]
        if sources := _describe_sources(entries, len(block.glass_counts), notation):
            names_by_sources[sources].append(notation.typeset_name(name))
    for sources, names in names_by_sources.items():
        yield t"{join_series(names)}: {sources}."
    if sources := _describe_sources(conventions, 2 * len(conventions), notation):
        yield t"Entries marked {STATUS_MARKERS['convention']}: {sources}."


def _build_keyed_table(label: str, caption: Text, block: TableBlock, notation: Notation) -> Table:
    def build_cell(entry: Value) -> Number:
        return convert_to_number(entry if entry.is_coefficient else entry.model_copy(update={"error": None}))

    keys = list(block.glass_counts)
    if block.column:
        columns = [TableColumn(notation.typeset_name(block.column), "", keys)]
    else:
        columns = [TableColumn(t"Component {typeset_letter('i')}", "", list(map(typeset_component, keys)))]
    for name, table in block.tables.items():
        cells = [build_cell(table.entries[key]) for key in keys]
        columns.append(TableColumn(notation.typeset_entry(name, block.column), table.unit, cells))
    sentences = _describe_values(table.entries[key] for table in block.tables.values() for key in keys)
    if (weights := block.tables.get(MODIFIER_WEIGHT_TABLE)) and not weights.lookup(keys).all():
        symbol, weight = notation.typeset_name(MODIFIER_WEIGHT_TABLE), typeset_quantity(format_number(FORMER_WEIGHT))
        sentences.append(t"In {symbol}, 0 stands for {weight}, so that a glass without modifiers has a mean too.")
    if sources := join_text(_list_source_sentences(block, notation)):
        sentences.append(t"Sources. {sources}")
    return build_table(label, caption, columns, join_text(sentences))


def build_keyed_tables(equation: Equation, notation: Notation, is_fitted: bool) -> list[Table]:
    """Return the fitted tables of `equation`, or else its descriptors, grouped by their keys."""
    results: list[Table] = []
    for index, block in enumerate(group_tables(equation), 1):
        if tables := {name: table for name, table in block.tables.items() if table.is_fitted == is_fitted}:
            subject = f"each value of ‘{block.column}’" if block.column else "each component"
            label, caption = f"descriptors{index}", f"Tabulated values for {subject}."
            if is_fitted:
                label, caption = (
                    f"coefficients{index}",
                    f"Fitted coefficients for {subject}, with their standard errors.",
                )
            results.append(_build_keyed_table(label, caption, block._replace(tables=tables), notation))
    return results
