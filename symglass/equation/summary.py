"""Plain-text descriptions of an equation, shared by the exporters and the report."""

from decimal import MAX_PREC, Context, Decimal
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from symglass.core.text import format_count
from symglass.equation.values import STATUS_LABELS, CoefficientTable, Status, Target, Value
from symglass.expression.notation import format_number, quote_name
from symglass.expression.tree import MIXTURE_SUMS, LeafType

if TYPE_CHECKING:
    from symglass.equation.model import Equation

WEIGHTING_NAMES: dict[str, str] = {
    LeafType.AVG: "mole",
    LeafType.AVG_ATOM: "atom",
    LeafType.AVG_MASS: "mass",
    LeafType.AVG_OXYGEN: "oxygen",
    LeafType.AVG_MODIFIER: "modifier",
}
MAX_BRIEF_ROWS = 12
FORMER_WEIGHT = 1e-6  # in the descriptor `modifier_weight`
MODIFIER_WEIGHT_TABLE = MIXTURE_SUMS[LeafType.AVG_MODIFIER]
_MODIFIER_WEIGHT_DESCRIPTION = (
    "weight in a mean over the modifiers, which is the oxygen that a modifier brings. Other components have "
    "a millionth, shown as 0, so that a glass without modifiers gets the plain mean"
)
_STATUS_MARKERS: dict[Status, str] = {"convention": "*", "undetermined": "?", "calibrated": "+", "bound": "!"}


class TableBlock(NamedTuple):
    """Tables that have the same keys and are printed side by side."""

    column: str  # the category column; empty if the keys are components
    tables: dict[str, CoefficientTable]
    glass_counts: dict[str, int]  # the number of training rows for each key
    count_label: str  # "glasses", or "rows" if several rows can be one glass


def _select_printed_tables(equation: Equation) -> dict[str, CoefficientTable]:
    """Return the tables that the formula reads or that have a coefficient. A former's modifier weight becomes 0."""
    names = equation.collect_tables(equation.expression)
    tables = {name: table for name, table in equation.tables.items() if name in names or table.coefficient_count}
    if weights := tables.get(MODIFIER_WEIGHT_TABLE):
        zeros = {key: Value(value=0) for key, entry in weights.entries.items() if entry.value == FORMER_WEIGHT}
        tables[MODIFIER_WEIGHT_TABLE] = weights.model_copy(update={"entries": {**weights.entries, **zeros}})
    return tables


def group_tables(equation: Equation) -> list[TableBlock]:
    """Group the tables by key column. Keep the keys that occur in the training data or have a fitted entry."""
    component_counts = {name: value_range.glass_count for name, value_range in equation.domain.components.items()}
    blocks, count_label = [], "glasses" if equation.domain.has_distinct_glasses else "rows"
    printed_tables = _select_printed_tables(equation)
    for column in dict.fromkeys(table.column for table in printed_tables.values()):
        tables = {name: table for name, table in printed_tables.items() if table.column == column}
        counts = dict(equation.domain.levels.get(column, {}) if column else component_counts)
        for table in tables.values():
            counts |= {key: counts.get(key, 0) for key, entry in table.entries.items() if entry.is_coefficient}
        keys = [key for key in counts if all(key in table.entries for table in tables.values())]
        blocks.append(TableBlock(column, tables, {key: counts[key] for key in keys}, count_label))
    return blocks


def format_significant(value: float, digit_count: int = 4) -> str:
    return format_number(float(f"{value:.{digit_count}g}"))


def _get_last_exponent(number: Decimal) -> int:
    return int(number.as_tuple().exponent)


def split_value_and_error(value: Value) -> tuple[str, str, int]:
    """Return the mantissas of `value` and of its error, which end at the same digit, and their decimal exponent."""
    number, error = Decimal(format_number(value.value)).normalize(), Decimal(f"{value.error or 0:.1e}")
    if value.error and _get_last_exponent(number) < _get_last_exponent(error):
        # Rounding the value instead would change the predictions, so the error is extended to its last digit.
        error = Decimal(format_number(value.error)).quantize(number, context=Context(prec=MAX_PREC))
    exponent = max(abs(number), error).adjusted() if number or error else 0
    exponent = 0 if -5 < exponent < 7 else exponent
    number, error = number.scaleb(-exponent).normalize(), error.scaleb(-exponent)
    error_exponent = _get_last_exponent(error)
    # Pad the value to the error's last digit, unless the error is only the rounding noise of an exact fit.
    if value.error and -9 < error_exponent < _get_last_exponent(number):
        number = number.quantize(Decimal(1).scaleb(error_exponent))
    return f"{number:f}", format(error, "f" if error_exponent > -9 else "e") if value.error else "", exponent


def format_with_error(value: Value) -> str:
    number, error, exponent = split_value_and_error(value)
    text = f"{number} ± {error}" if error else number
    return text if not exponent else f"({text})e{exponent}" if error else f"{text}e{exponent}"


def format_left_side(target: Target) -> str:
    name = quote_name(target.name)
    return f"log10({name}{f' / ({target.unit})' if target.unit else ''})" if target.log else name


def _describe_significance(equation: Equation) -> str:
    """Return a clause that follows the count of fitted values."""
    total, count = equation.coefficient_count, equation.significant_count
    if total <= 1:
        return (", significant" if count else ", not significant") * total
    return f", {'all' if count == total else count or 'none'} significant"


def describe_size(equation: Equation) -> str:
    """Return the number count, how many of the fitted values are significant, and the node count."""
    numbers, details = format_count(equation.number_count, "number"), _describe_significance(equation)
    if borrowed_count := equation.borrowed:
        details = f" ({equation.coefficient_count} fitted{details}; {borrowed_count} fitted beforehand in its features)"
    return f"{numbers}{details}; {format_count(equation.node_count, 'node')}"


def describe_units(equation: Equation) -> list[str]:
    """Return one sentence per column with its unit in the formula and, if different, its unit in the dataset."""
    return [
        f"{column.name} is in {column.unit} in the formula"
        + (f" (the table has {column.given_unit})." if column.given_unit != column.unit else ".")
        for column in (equation.target, *equation.inputs)
        if column.unit
    ]


def list_valid_ranges(equation: Equation) -> list[tuple[str, str, str, str]]:
    """Return the name, minimum, maximum and unit of each input. A column has its unit in the dataset."""
    ranges = [
        (name, format_significant(100 * value_range.low), format_significant(100 * value_range.high), "mol%")
        for name, value_range in equation.domain.components.items()
    ]
    for column in equation.inputs:
        if value_range := equation.domain.columns.get(column.name):
            low, high = column.from_formula_unit(np.array([value_range.low, value_range.high]))
            ranges.append((column.name, format_significant(low), format_significant(high), column.given_unit))
    return ranges


def list_unseen_pairs(equation: Equation) -> list[tuple[str, str]]:
    names = tuple(equation.domain.components)
    return [(names[i], names[j]) for i, j in np.argwhere(np.triu(equation.domain.find_unseen_pairs(names)))]


def align_columns(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def describe_equation(equation: Equation, brief: bool = False) -> str:
    """Return the formula, its values and its held-out error. `brief` truncates tables and omits feature internals."""
    lines, size = [f"{format_left_side(equation.target)} = {equation.formula}", ""], describe_size(equation)
    if brief:
        if equation.coefficient_count <= MAX_BRIEF_ROWS:
            # The fitted constants below mean nothing without the features that contain them.
            lines += [
                f"  {name} = {feature.formula}"
                for name, feature in equation.features.items()
                if _is_fitted_feature(equation, name)
            ]
        equation = _drop_feature_internals(equation)
    else:
        lines += [f"  {name} = {feature.formula}" for name, feature in equation.features.items()]
    constant_rows = [
        [quote_name(name), f"= {format_with_error(value)}", value.unit or "(no unit)", STATUS_LABELS[value.status]]
        for name, value in equation.constants.items()
    ]
    lines += align_columns(constant_rows)
    for block in group_tables(equation):
        lines += [""] * bool(lines[-1]) + _format_block(block, MAX_BRIEF_ROWS if brief else None)
    lines += [""] * bool(lines[-1]) + build_legend(equation) + describe_units(equation)
    lines += [f"Size: {size}.", equation.record.describe_error(equation.target.given_unit, equation.target.log)]
    if literature := equation.record.literature:
        lines += [f"Prior: {literature.describe_data()}.", *literature.describe_shares(), equation.record.credit]
    return "\n".join([*lines, *equation.record.amendments])


def _is_fitted_feature(equation: Equation, name: str) -> bool:
    constants = equation.restrict_to(equation.get_definition(name)).constants
    return any(constant.status == "fitted" for constant in constants.values())


def _drop_feature_internals(equation: Equation) -> Equation:
    """Return a copy for printing only, with the names that occur in the formula or have calibrated values."""
    names = equation.expression.get_names()
    tables = {name: table for name, table in equation.tables.items() if name in names or table.coefficient_count}
    constants = {name: value for name, value in equation.constants.items() if name in names or value.is_coefficient}
    features = {name: feature for name, feature in equation.features.items() if name in names}
    return equation.model_copy(update={"tables": tables, "constants": constants, "features": features})


def _format_block(block: TableBlock, max_rows: int | None) -> list[str]:
    def format_entry(entry: Value) -> str:
        return f"{format_with_error(entry)} {_STATUS_MARKERS.get(entry.status, '')}".strip()

    headers = [f"{name} ({table.unit or 'no unit'})" for name, table in block.tables.items()]
    keys = list(block.glass_counts)[:max_rows]
    entries = [[table.entries[key] for table in block.tables.values()] for key in keys]
    rows = [[key, *map(format_entry, row), str(block.glass_counts[key])] for key, row in zip(keys, entries)]
    lines = align_columns([[block.column or "component", *headers, block.count_label], *rows])
    if len(keys) < len(block.glass_counts):
        lines.append(f"  ... and {len(block.glass_counts) - len(keys)} more, in the report")
    statuses = {entry.status for row in entries for entry in row}
    return lines + [f"  {marker} {STATUS_LABELS[key]}" for key, marker in _STATUS_MARKERS.items() if key in statuses]


def build_legend(equation: Equation) -> list[str]:
    leaf_types = {leaf.op for leaf in equation.collect_leaves(equation.expression)}
    lines = ["x(A) is the mole fraction of A."] if LeafType.FRACTION in leaf_types else []
    for op, weighting in WEIGHTING_NAMES.items():
        if op in leaf_types:
            lines.append(f"{op}(t) is the mean of table t, weighted by {weighting} fraction.")
    names_by_description: dict[str, list[str]] = {}
    for name, description in list_descriptions(equation):
        names_by_description.setdefault(description, []).append(name)
    return lines + [
        f"{names[0]} is the {description}." if len(names) == 1 else f"Each of {', '.join(names)} is a {description}."
        for description, names in names_by_description.items()
    ]


def list_descriptions(equation: Equation) -> list[tuple[str, str]]:
    """Return the name and description of each descriptor and feature."""
    tables = {name: table.description for name, table in _select_printed_tables(equation).items()}
    if MODIFIER_WEIGHT_TABLE in equation.collect_tables(equation.expression):
        tables[MODIFIER_WEIGHT_TABLE] = _MODIFIER_WEIGHT_DESCRIPTION
    features = {name: feature.description for name, feature in equation.features.items()}
    return [(name, description) for name, description in (*tables.items(), *features.items()) if description]
