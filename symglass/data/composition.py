"""Detection and parsing of a table's composition, for the role stage."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from symglass.chemistry.composition_text import Terms, parse_composition
from symglass.chemistry.formulas import count_atoms, get_elements
from symglass.core.errors import OptionError, SymglassError
from symglass.core.options import Basis
from symglass.core.text import format_list
from symglass.data.columns import Composition, ParsedColumn, parse_column
from symglass.data.component_columns import (
    ComponentColumns,
    HeaderNames,
    check_header_typos,
    detect_columns,
    find_listed_columns,
    find_missing_columns,
    select_basis,
    select_phase,
)
from symglass.data.component_names import is_total_iron, resolve_component, split_qualifier
from symglass.data.headers import find_bases
from symglass.data.options import CLOSURE_TOLERANCE
from symglass.data.raw_table import SAMPLE_ROW_COUNT, RawTable
from symglass.data.threads import map_in_threads
from symglass.data.total_iron import merge_total_iron

# The spellings of a basis in the qualifier of a header, as in w(SiO2) and SiO2_mass.
_QUALIFIER_BASES: dict[Basis, str] = {"wt": r"wt|weight|mass|gew|^[wg]$", "mol": r"mol"}


def parse_composition_cell(text: str) -> Terms | None:
    """Return the (component, amount) pairs of `text`, or None if it is not a composition."""
    parts = parse_composition(re.sub(r"(?i)[\s(\[]*(?:mol|wt)\.?\s*%[)\]]?", " ", text)) or []
    pairs = [(component, amount) for name, amount in parts if (component := resolve_component(name))]
    return pairs if pairs and len(pairs) == len(parts) else None


_ANIONS = {"O", "N", "F", "S", "Se", "Te"}
_MODIFIER_CATIONS = {"Li", "Na", "K", "Mg", "Ca", "Ba"}


def find_composition(
    table: RawTable,
    reserved_indices: Collection[int] = (),
    components: Sequence[str] = (),
    expected_components: Collection[str] = (),
    basis: Basis | None = None,
) -> Composition | None:
    """Parse the columns named by `components`, or else detect the composition outside `reserved_indices`.

    Detection accepts `expected_components` without the closure test. `basis` selects one of two sets of columns.
    """
    indices = [index for index, header in enumerate(table.headers) if index not in reserved_indices and header.text]
    names = {index: name for index in indices if (name := split_qualifier(table.headers[index]))}
    if components:
        columns = select_basis(table, find_listed_columns(table, names, components), basis)
        return _parse_amount_columns(table, names, columns, expected_components)
    candidates = select_basis(table, select_phase(table, names, bool(expected_components)), basis)
    check_header_typos(table, indices, candidates.values())
    columns, notes = detect_columns(table, names, candidates, expected_components)
    if len(columns) < 2:
        for index in indices:
            if _is_composition_text(table.cells.iloc[:SAMPLE_ROW_COUNT, index]):
                return _parse_text_column(table, index)
    if not columns:
        return None
    composition = _parse_amount_columns(table, names, columns, expected_components)
    if not expected_components:
        _reject_cation_headers(table.name, composition)
    unused_indices = [index for index in indices if index not in columns]
    totals = composition.build_amounts().sum(axis=1)
    if missing_indices := find_missing_columns(table, names, unused_indices, set(columns.values()), totals):
        headers = format_list(f"'{table.headers[index].text}'" for index in missing_indices)
        remedy = "delete it" if expected_components else "leave it out with `ignore`"
        raise OptionError(
            f"The totals of {table.name} need {headers}, but such a header is not a chemical formula. "
            f"Rename the column to a formula, or {remedy}."
        )
    return replace(composition, notes=(*notes, *composition.notes))


def _reject_cation_headers(table_name: str, composition: Composition) -> None:
    """Reject a silicate whose oxide columns are named by cation, since the elements' molar masses would be used."""
    names = set(composition.components)
    has_only_cations = all(get_elements(name) == {name} for name in names) and not names & _ANIONS
    if not (has_only_cations and "Si" in names and names & _MODIFIER_CATIONS):
        return
    if composition.components[composition.build_amounts().sum(axis=0).argmax()] == "Si":
        raise OptionError(
            f"{table_name} has {format_list(composition.components)} but no oxygen, so the amounts may be those of "
            "the oxides. Rename the columns, as in SiO2 and Na2O, or list them in `components` if they are elements."
        )


def _parse_amount_columns(
    table: RawTable, names: HeaderNames, components: ComponentColumns, expected_components: Collection[str]
) -> Composition:
    columns: dict[str, ParsedColumn] = {}
    iron_totals: dict[str, ParsedColumn] = {}
    parsed_columns = list(map_in_threads(partial(parse_column, table), components, len(table)))
    for (index, component), column in zip(components.items(), parsed_columns):
        destination = iron_totals if is_total_iron(names[index].name) else columns
        if component in destination:
            raise SymglassError(f"{table.name} has more than one column for {component}.")
        destination[component] = column
    merged_columns, notes = merge_total_iron(columns, iron_totals, expected_components)
    bases = {basis for index in components if (basis := table.headers[index].basis)}
    qualifiers = {names[index].qualifier for index in components}
    bases |= {basis for basis, pattern in _QUALIFIER_BASES.items() if any(re.search(pattern, q) for q in qualifiers)}
    return Composition(tuple(merged_columns), tuple(merged_columns.values()), bases, notes)


def _is_composition_text(cells: pd.Series) -> bool:
    glasses = [parse_composition_cell(cell) or [] for cell in cells if isinstance(cell, str) and cell]
    # A single part counts only if it is a pure compound such as B2O3, which excludes labels such as 20Na or B12.
    match_count = sum(
        len(parts) > 1 or (parts[0][1] == 100 and len(get_elements(parts[0][0])) > 1) for parts in glasses if parts
    )
    return 2 * match_count > len(glasses)


def _expand_compound(parts: Terms, elements: set[str]) -> Terms:
    """Return a pure compound, such as As2Se3, in atomic percent if it consists of `elements`, or else `parts`."""
    name, amount = parts[0]
    if len(parts) > 1 or not get_elements(name) <= elements:
        return parts
    counts = count_atoms(name)
    return [(element, amount * count / sum(counts.values())) for element, count in counts.items()]


def _parse_text_column(table: RawTable, index: int) -> Composition:
    column = parse_column(table, index, is_text=True)
    codes, texts = pd.factorize(column.values)
    glasses = [parse_composition_cell(text) if text else [] for text in texts]
    elements = {name for parts in glasses for name, _ in parts or [] if get_elements(name) == {name}}
    glasses = [parts and _expand_compound(parts, elements) for parts in glasses]
    names = tuple(dict.fromkeys(name for parts in glasses for name, _ in parts or []))
    amounts = np.zeros((len(texts), len(names)))
    for row, parts in zip(amounts, glasses):
        for name, amount in parts or []:
            row[names.index(name)] += amount
    totals = amounts.sum(axis=1)
    if np.any(totals > 50):  # cells in fractions may occur among cells in percent
        amounts[np.abs(totals - 1) <= CLOSURE_TOLERANCE] *= 100
    invalid_mask = np.array([parts is None for parts in glasses])[codes]
    column = replace(column, errors=((invalid_mask, "is not a composition like 70TeO2-20ZnO-10Na2O"),))
    note = f"Read the composition from the text in '{column.header.text}'."
    return Composition(names, (column,), find_bases(" ".join([column.header.text, *texts])), (note,), amounts[codes])
