"""The reading pipeline, for fitting and for prediction, and its notes to the user.

stage              module              result
1 raw cells        importers           Grid
2 header           header_detection    RawTable
3 column roles     roles               ColumnRoles
4 units and basis  conversion          TableUnits
5 validation       validation          ValidRows
6 curation         curation            Dataset
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from symglass.core.arrays import IntArray, StringArray
from symglass.core.errors import SymglassError
from symglass.core.options import Basis
from symglass.core.text import format_count, format_list
from symglass.data.columns import ColumnRoles, Composition, ParsedColumn, TableMetadata, find_unused_headers
from symglass.data.component_names import resolve_component
from symglass.data.composition import find_composition
from symglass.data.conversion import TableUnits, compute_mole_fractions, convert_sigma, resolve_units
from symglass.data.curation import CurationSettings, curate_dataset
from symglass.data.dataset import Dataset
from symglass.data.headers import Header
from symglass.data.importers.sources import DataSource, open_table
from symglass.data.options import DataOptions
from symglass.data.raw_table import RawTable, format_rows
from symglass.data.roles import assign_fit_roles, assign_prediction_roles
from symglass.data.row_problems import RowProblem, format_total_range
from symglass.data.validation import ValidRows, measure_closure, normalize_label, validate_rows
from symglass.equation.glasses import Glasses
from symglass.equation.model import Equation, Prediction

EXPLANATION_COLUMNS = ("unit", "reason")
PREDICTION_COLUMNS = (*Prediction._fields, *EXPLANATION_COLUMNS)  # the columns that `predict` appends


class PredictionInput(NamedTuple):
    glasses: Glasses  # one per row of the table
    notes: list[str]
    numeric_indices: set[int]  # of the composition, the numeric inputs and the target
    problems: tuple[RowProblem, ...]


def read_dataset(
    data: DataSource, target: str, options: DataOptions, curation: CurationSettings | None = None
) -> Dataset:
    """Run the stages in order. Without `curation`, the dataset has every valid row."""
    table = _clear_explanations(open_table(data, options.sheet, [target]))  # raw cells, then header
    roles = assign_fit_roles(table, target, options)
    units = resolve_units(roles, options.basis, options.log)
    dataset = _build_dataset(roles, units, validate_rows(roles, units, options.normalize, options.skip_bad_rows))
    return curate_dataset(dataset, curation) if curation else dataset


def read_glasses(
    table: RawTable, equation: Equation, basis: Basis | None = None, normalize: bool = False
) -> PredictionInput:
    """Read the inputs of `equation` for every row of `table`.

    A blank input is NaN, and a blank composition is a row of zeros. An invalid row has both.
    """
    roles = assign_prediction_roles(_clear_explanations(table), equation, basis)
    units = resolve_units(roles, basis, equation=equation)
    rows = validate_rows(roles, units, normalize)
    notes = list(_describe_reading(roles, units.basis, rows))
    notes += (
        f"Assumed {variable.given_unit} for {variable.name}, as in the training data, because its header has no unit."
        for variable in units.assumed_inputs
    )
    numeric_indices = {roles.inputs[name].index for name in units.converters}
    numeric_indices.update(table.match_columns(equation.target.name))
    if roles.composition:
        numeric_indices.update(column.index for column in roles.composition.columns)
    glasses = _build_glasses(roles, units, rows, equation)
    for problem in rows.problems:
        columns = {name: np.where(problem.mask, np.nan, values) for name, values in glasses.columns.items()}
        glasses = replace(glasses, columns=columns)
    return PredictionInput(glasses, notes, numeric_indices, rows.problems)


def read_compositions(table: RawTable, basis: Basis | None = None, normalize: bool = False) -> PredictionInput:
    """Read only the composition of every row of `table`. A blank or invalid row is a row of zeros."""
    table = _clear_explanations(table)
    if (composition := find_composition(table, basis=basis)) is None:
        raise SymglassError(f"{table.name} has no composition. It needs columns such as SiO2 and Na2O.")
    roles = ColumnRoles(TableMetadata.from_table(table), composition, {})
    units = resolve_units(roles, basis)
    rows = validate_rows(roles, units, normalize)
    notes = list(_describe_reading(roles, units.basis, rows))
    return PredictionInput(_build_glasses(roles, units, rows, None), notes, set(), rows.problems)


def _clear_explanations(table: RawTable) -> RawTable:
    """Empty the `unit` and `reason` columns of earlier predictions, whose text could be parsed as a basis or input."""
    names = [header.text.removesuffix(" (input)") for header in table.headers]
    starts = [i + 1 for i in range(len(names)) if names[i : i + 3] == ["in_domain", *EXPLANATION_COLUMNS]]
    if not starts:
        return table
    headers, cells = list(table.headers), table.cells.copy(deep=False)
    for index in (start + offset for start in starts for offset in range(len(EXPLANATION_COLUMNS))):
        headers[index] = Header("")
        cells.isetitem(index, np.full(len(table), np.nan))
    return replace(table, headers=headers, cells=cells)


def _build_glasses(roles: ColumnRoles, units: TableUnits, rows: ValidRows, equation: Equation | None) -> Glasses:
    """The fractions reuse the memory of `rows.amounts`, so call this last."""
    levels = equation.domain.levels if equation else {}
    components = roles.composition.components if roles.composition else ()
    values = {name: column.values[rows.mask] for name, column in roles.inputs.items()}
    columns = {name: convert(values[name]) for name, convert in units.converters.items()}
    categories = {name: _unify_spellings(values[name], levels.get(name, ())) for name in values if name not in columns}
    fractions = compute_mole_fractions(components, rows.amounts, units.basis, equation.molar_masses if equation else {})
    return Glasses(components, fractions, columns, categories)


def _build_dataset(roles: ColumnRoles, units: TableUnits, rows: ValidRows) -> Dataset:
    assert roles.target and units.target
    y = units.target.to_formula_unit(roles.target.values[rows.mask])
    notes = tuple(_describe_reading(roles, units.basis, rows))
    other_headers = find_unused_headers(roles.metadata.headers, [roles.target.index], roles.composition).values()
    return Dataset(
        provenance=roles.metadata.provenance,
        glasses=_build_glasses(roles, units, rows, None).drop_absent_components(),
        inputs=units.inputs,
        target=units.target,
        y=y,
        row_numbers=rows.row_numbers,
        groups=_encode_groups(roles.group.values[rows.mask]) if roles.group else None,
        group_name=roles.group.header.text if roles.group else "",
        group_labels=tuple(pd.unique(_unify_spellings(roles.group.values[rows.mask]))) if roles.group else (),
        sigma=convert_sigma(roles.sigma.values[rows.mask], units.sigma_scale, units.target, y) if roles.sigma else None,
        other_columns=tuple(header.text for header in other_headers if not resolve_component(header.substance)),
        basis=units.basis or "mol",
        has_basis_in_headers=bool(roles.composition and roles.composition.bases),
        is_basis_stated=units.basis is not None,
        notes=notes,
    )


def _unify_spellings(labels: StringArray, known_levels: Iterable[str] = ()) -> StringArray:
    """Replace each of `labels` by the first equivalent spelling in `known_levels` or `labels`."""
    codes, unique_labels = pd.factorize(labels)
    spellings = {normalize_label(label): label for label in reversed([*known_levels, *unique_labels])}
    return np.array([spellings[normalize_label(label)] for label in unique_labels], dtype=object)[codes]


def _encode_groups(labels: StringArray) -> IntArray:
    """Return a group ID per label. Each blank label gets a unique ID."""
    return np.where(labels == "", len(labels) + np.arange(len(labels)), pd.factorize(_unify_spellings(labels))[0])


def _describe_reading(roles: ColumnRoles, basis: Basis | None, rows: ValidRows) -> Iterator[str]:
    if roles.composition and basis is None:
        yield f"Assumed mol%, because {roles.metadata.name} states no basis. If it is in wt%, pass `basis='wt'`."
    yield from (*roles.metadata.notes, *rows.notes)
    yield f"{format_count(len(rows.row_numbers), 'row')} in use."
    if roles.composition:
        yield from _describe_composition(roles.composition, basis or "mol", rows)
    if roles.target:
        if not roles.composition:
            yield "No composition."
        yield f"Target: {_describe_column(roles.target)}."
        if roles.inputs:
            yield f"Inputs: {format_list(map(_describe_column, roles.inputs.values()), 20)}."
    if roles.unused_headers:
        yield f"Not used: {format_list((header.text for header in roles.unused_headers), 12)}."


def _describe_composition(composition: Composition, basis: Basis, rows: ValidRows) -> Iterator[str]:
    totals, expected_total, deviations = measure_closure(rows.amounts)
    unit = f"{basis}%" if expected_total == 100 else {"mol": "mole fractions", "wt": "mass fractions"}[basis]
    yield from composition.notes
    names = composition.components
    yield f"{format_count(len(names), 'component')} in {unit}: {format_list(names, 12)}."
    if (row_mask := deviations > 1e-6).any():
        totals, row_list = totals[row_mask], format_rows(rows.row_numbers[row_mask])
        yield f"Normalised {format_count(len(totals), 'total')} of {format_total_range(totals)} ({row_list})."


def _describe_column(column: ParsedColumn) -> str:
    header = column.header
    if column.is_text:
        return f"{header.name} (a category)"
    if header.unit is None:
        return f"{header.name} (no unit: none is recognised in '{header.text}')"
    return f"{header.name} ({header.unit.input_text or 'no unit'})"
