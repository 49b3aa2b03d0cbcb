"""Stage 5, validation: detection of invalid rows, and selection of the rows to use."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from symglass.chemistry.formulas import normalize_text
from symglass.core.arrays import BoolArray, FloatArray, IntArray
from symglass.core.errors import SymglassError
from symglass.core.text import format_count, format_list
from symglass.data.columns import ColumnRoles, Composition, ParsedColumn, infer_expected_total
from symglass.data.conversion import TableUnits
from symglass.data.options import CLOSURE_TOLERANCE
from symglass.data.raw_table import describe_blank_rows
from symglass.data.row_problems import CellProblem, RowProblem, TotalProblem
from symglass.equation.values import Column, Target

MAX_LEVELS = 300
# The largest detection limit and negative amount that mean "absent", as fractions of a row's total.
MAX_DETECTION_LIMIT = 0.01
MAX_NEGATIVE_AMOUNT = 0.001
COMPLETE_TOTAL_TOLERANCE = 0.005  # a total this close to 1 or 100 shows that its row lacks no component


@dataclass(frozen=True)
class ValidRows:
    mask: BoolArray  # a prediction keeps every row, including those of `problems`
    row_numbers: IntArray
    amounts: FloatArray  # the composition of these rows; it has no columns if there is no composition
    notes: tuple[str, ...]  # on the skipped rows and the absent amounts
    problems: tuple[RowProblem, ...] = ()  # their masks are disjoint, and span the whole table


def validate_rows(roles: ColumnRoles, units: TableUnits, normalize: bool, skip_bad_rows: bool = False) -> ValidRows:
    """Select the rows to use, and raise an error if none is valid.

    A fit skips the rows with a blank value, and rejects invalid rows unless `skip_bad_rows` is set.
    A prediction keeps every row, with zero amounts in the invalid ones.
    """
    row_numbers, composition = roles.metadata.row_numbers, roles.composition
    amounts = composition.build_amounts() if composition else np.empty((len(row_numbers), 0))
    totals = amounts.sum(axis=1)
    row_mask, notes = _select_complete_rows(roles)
    problems, valid_mask = _assign_first_problems(_find_cell_problems(roles, units, totals), row_mask)
    if composition and not normalize and (problem := _find_invalid_totals(roles, composition, totals, valid_mask)):
        if not skip_bad_rows and _is_component_missing(problem, valid_mask):
            problem.raise_error(is_skippable=False)
        problems, valid_mask = [*problems, problem], valid_mask & ~problem.mask
    if not valid_mask.any():
        max(problems, key=lambda problem: problem.mask.sum()).raise_error(is_skippable=False)
    if roles.target:
        if problems and not skip_bad_rows:
            problems[0].raise_error(is_skippable=True)
        notes += [f"Skipped {problem.describe_rows(row_numbers)}" for problem in problems]
        row_mask, amounts = valid_mask, amounts[valid_mask]
        _check_level_counts(roles, row_mask)
    elif problems:
        amounts[~valid_mask] = 0
    notes += _describe_absent_amounts(composition, valid_mask) if composition else ()
    return ValidRows(row_mask, row_numbers[row_mask], amounts, tuple(notes), tuple(problems))


def _select_complete_rows(roles: ColumnRoles) -> tuple[BoolArray, list[str]]:
    """Return the mask of the rows with no blank value that a fit needs, and a note per column that excludes rows."""
    metadata, notes = roles.metadata, []
    row_mask = np.ones(len(metadata.row_numbers), dtype=bool)
    for column in (roles.target, *roles.inputs.values()) if roles.target else ():
        if (blank_mask := column.find_blank_cells())[row_mask].any():
            row_numbers = metadata.row_numbers[row_mask]
            notes.append(describe_blank_rows(metadata.name, column.header, row_numbers, blank_mask[row_mask]))
            row_mask &= ~blank_mask
    return row_mask, notes


def _assign_first_problems(problems: Iterable[CellProblem], row_mask: BoolArray) -> tuple[list[RowProblem], BoolArray]:
    """Keep only the first of `problems` for each row in `row_mask`. Also return the mask of the rows that have none."""
    first_problems: list[RowProblem] = []
    for problem in problems:
        if problem.mask.any() and (mask := problem.mask & row_mask).any():
            first_problems.append(replace(problem, mask=mask))
            row_mask = row_mask & ~mask
    return first_problems, row_mask


def _find_cell_problems(roles: ColumnRoles, units: TableUnits, totals: FloatArray) -> Iterator[CellProblem]:
    for column in filter(None, (roles.metadata.overflow_column, roles.target, *roles.inputs.values(), roles.sigma)):
        yield from (CellProblem(mask, column, predicate) for mask, predicate in column.errors)
    if roles.composition:
        yield from _find_amount_problems(roles.composition, totals)
    for variable in units.inputs:
        if variable.is_absolute_temperature:
            column = roles.inputs[variable.name]
            yield _find_nonpositive_temperatures(column, units.converters[variable.name](column.values))
    if roles.target and units.target:
        yield from _find_target_problems(roles.target, units.target)
        if roles.composition:
            yield CellProblem(totals == 0, roles.target, "is measured on a glass whose amounts total 0")
    if roles.sigma:
        yield CellProblem(~(roles.sigma.values > 0), roles.sigma, "is not a positive uncertainty")


def _find_target_problems(column: ParsedColumn, target: Target) -> Iterator[CellProblem]:
    linear_values = Column.to_formula_unit(target, column.values)
    if target.is_absolute_temperature:
        yield _find_nonpositive_temperatures(column, linear_values)
    if target.log:
        yield CellProblem(linear_values <= 0, column, "is not positive, so it has no logarithm")


def _find_nonpositive_temperatures(column: ParsedColumn, absolute_values: FloatArray) -> CellProblem:
    return CellProblem(absolute_values <= 0, column, "is at or below absolute zero")


def _find_amount_problems(composition: Composition, totals: FloatArray) -> Iterator[CellProblem]:
    """Yield the invalid cells, and then the limits and negative amounts that are too large to mean "absent"."""
    for column in composition.columns:
        for mask, predicate in column.errors:
            yield CellProblem(mask & ~column.find_detection_marks() if mask.any() else mask, column, predicate)
    # A valid total can be slightly under 100, which must not exclude a limit of exactly 1.
    scales = totals / (1 - CLOSURE_TOLERANCE)
    max_limits, min_amounts = MAX_DETECTION_LIMIT * scales, -MAX_NEGATIVE_AMOUNT * scales
    for column in composition.columns:
        if column.detection_limits is not None:
            predicate = f"is a limit above {MAX_DETECTION_LIMIT:.0%} of the total, too large to count as absent"
            yield CellProblem(column.detection_limits > max_limits, column, predicate)
        if not column.is_text:
            yield CellProblem(column.values < min_amounts, column, "is a negative amount")


def check_amounts(composition: Composition) -> None:
    for problem in _find_amount_problems(composition, composition.build_amounts().sum(axis=1)):
        problem.raise_error(is_skippable=False)


def _describe_absent_amounts(composition: Composition, row_mask: BoolArray) -> Iterator[str]:
    columns = {name: column for name, column in zip(composition.components, composition.columns) if not column.is_text}
    masks = {name: column.find_detection_marks() | (column.values < 0) for name, column in columns.items()}
    if counts := {name: count for name, mask in masks.items() if (count := int(np.count_nonzero(mask & row_mask)))}:
        cells = f"{format_count(sum(counts.values()), 'cell')} below the detection limit or slightly negative"
        yield f"Counted as absent: {cells}, in {format_list(counts, 20)}."


def _check_level_counts(roles: ColumnRoles, row_mask: BoolArray) -> None:
    for name, category in roles.inputs.items():
        if category.is_text and len(set(map(normalize_label, pd.unique(category.values[row_mask])))) > MAX_LEVELS:
            raise SymglassError(f"The category '{name}' has more than the limit of {MAX_LEVELS} levels.")


def normalize_label(label: str) -> str:
    """Return the key under which spellings of a level or group, such as Er and er, compare equal."""
    return normalize_text(label).casefold().rstrip(".")


def measure_closure(amounts: FloatArray) -> tuple[FloatArray, int, FloatArray]:
    """Return the row totals, the expected total (1 or 100), and the relative deviations (0 for a row of zeros)."""
    totals = amounts.sum(axis=1)
    nonzero_mask = totals > 0
    expected_total = infer_expected_total(totals[nonzero_mask]) if nonzero_mask.any() else 100
    deviations = np.abs(totals / expected_total - 1)
    deviations[~nonzero_mask] = 0
    return totals, expected_total, deviations


def _find_invalid_totals(
    roles: ColumnRoles, composition: Composition, totals: FloatArray, row_mask: BoolArray
) -> TotalProblem | None:
    totals, expected_total, deviations = measure_closure(np.where(row_mask, totals, 0)[:, None])
    mask = deviations > CLOSURE_TOLERANCE + 1e-9
    is_prediction = roles.target is None
    return (
        TotalProblem(mask, roles.metadata, composition, totals, expected_total, is_prediction) if mask.any() else None
    )


def _is_component_missing(problem: TotalProblem, row_mask: BoolArray) -> bool:
    """Return whether most totals are too low, and a row that is within the tolerance may lack the same component."""
    deficits = 1 - problem.totals / problem.expected_total
    row_mask = row_mask & (problem.totals > 0)
    is_majority = 2 * np.count_nonzero(problem.mask & (deficits > 0)) > np.count_nonzero(row_mask)
    return bool(is_majority and (deficits[row_mask & ~problem.mask] > COMPLETE_TOTAL_TOLERANCE).any())
