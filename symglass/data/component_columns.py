"""Selection of the columns that hold a composition's amounts, from their headers and the row totals."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import product

import numpy as np

from symglass.chemistry.descriptors import get_known_components
from symglass.chemistry.formulas import get_elements, is_oxide, normalize_text
from symglass.core.arrays import FloatArray
from symglass.core.errors import OptionError, SymglassError
from symglass.core.options import Basis
from symglass.core.text import format_list
from symglass.data.columns import infer_expected_total
from symglass.data.component_names import (
    NON_COMPONENT_NAMES,
    QualifiedName,
    correct_component_typo,
    is_total_iron,
    resolve_component,
)
from symglass.data.options import CLOSURE_TOLERANCE
from symglass.data.raw_table import RawTable

# If every candidate column is ambiguous, a tighter tolerance prevents a coincidental match.
STRICT_CLOSURE_TOLERANCE = 0.005
_MELT_QUALIFIERS = ("liq", "liquid", "melt", "glass", "gl")
# Analyses list these beside oxides. Any other capital letter is more often a quantity, such as a pressure.
_ANIONS = ("F", "F2", "I", "O", "S")
_QUANTITY_SYMBOLS = ("Pa", "Ta", "Tb", "Tc", "Th", "Tl", "Tm")
_GENERIC_COMPOUND = re.compile(r"(?:R|RE|REE|M|Me|Ln)m?[0-9]?[OF][0-9n]?")

type ComponentColumns = dict[int, str]  # component names by column index
type HeaderNames = Mapping[int, QualifiedName]  # by column index


def find_listed_columns(table: RawTable, names: HeaderNames, components: Sequence[str]) -> ComponentColumns:
    """Return the columns of `components`, each of which is a formula or a header. FeO may denote FeOT or FeO_Liq."""
    indices_by_key = defaultdict(list)
    for index, (name, qualifier) in names.items():
        indices_by_key[resolve_component(name), is_total_iron(name), qualifier].append(index)
    columns = {}
    for text in components:
        name = normalize_text(text)
        keys = product([resolve_component(name)], (is_total_iron(name), True), ("", *_MELT_QUALIFIERS))
        for index in next(filter(None, map(indices_by_key.get, keys)), None) or [table.find_column(text)]:
            if not (index in names and (component := resolve_component(names[index].name))):
                raise SymglassError(f"The component '{text}' is not a chemical formula.")
            columns[index] = component
    return columns


def select_phase(table: RawTable, names: HeaderNames, is_prediction: bool = False) -> ComponentColumns:
    """Return the candidate columns: those with no qualifier, and those with the qualifier of the composition."""
    phases: dict[str, ComponentColumns] = defaultdict(dict)
    for index, (name, qualifier) in names.items():
        if not re.search("vol|cat|pp[mb]", qualifier):  # these amounts are neither mol% nor wt%
            phases[qualifier][index] = resolve_component(name) or name
    unqualified_columns = phases.pop("", {})
    # The melt's columns may supplement the unqualified ones, as H2O_Liq does. Only a complete set replaces them.
    has_unqualified_set = (
        sum(_is_compound(name, names[index].name, False) for index, name in unqualified_columns.items()) > 1
    )
    qualifiers = [qualifier for qualifier in phases if qualifier in _MELT_QUALIFIERS]
    if not (has_unqualified_set or (len(qualifiers) == 1 and len(phases[qualifiers[0]]) > 1)):
        qualifiers = [qualifier for qualifier, columns in phases.items() if _is_complete_composition(table, columns)]
        if len(qualifiers) > 1:
            examples = format_list(f"'{table.headers[next(iter(phases[key]))].text}'" for key in qualifiers)
            remedy = "Keep one." if is_prediction else "Keep one, or list its headers in `components`."
            raise OptionError(f"{table.name} has {len(qualifiers)} compositions, which start at {examples}. {remedy}")
    qualified_columns = phases[qualifiers[0]] if len(qualifiers) == 1 else {}
    primary_columns, secondary_columns = (
        (unqualified_columns, qualified_columns) if has_unqualified_set else (qualified_columns, unqualified_columns)
    )
    return dict(
        sorted(
            (
                primary_columns
                | {i: name for i, name in secondary_columns.items() if name not in primary_columns.values()}
            ).items()
        )
    )


def _is_complete_composition(table: RawTable, columns: ComponentColumns) -> bool:
    # Single letters also start ordinary words, and numbered variables such as V_1.
    if sum(len(name) > 1 for name in columns.values()) < 2:
        return False
    totals = np.sum([_read_amounts(table, index) for index in columns], axis=0)
    has_compound = any(len(get_elements(name)) > 1 for name in columns.values())
    tolerance = 0.25 if has_compound else STRICT_CLOSURE_TOLERANCE
    return bool(totals.any() and np.median(np.abs(_compute_deviations(totals[totals != 0]))) < tolerance)


def _read_amounts(table: RawTable, index: int) -> FloatArray:
    return np.nan_to_num(table.parse_numbers(index).values)


def _compute_deviations(totals: FloatArray) -> FloatArray:
    return totals / infer_expected_total(totals) - 1


def select_basis(table: RawTable, columns: ComponentColumns, basis: Basis | None) -> ComponentColumns:
    """If `columns` give the composition in both mol% and wt%, keep those on `basis`, which defaults to mol%."""
    mole_names = {name for index, name in columns.items() if table.headers[index].basis == "mol"}
    mass_names = {name for index, name in columns.items() if table.headers[index].basis == "wt"}
    if not (mole_names and mass_names):
        return columns
    if mole_names != mass_names:
        mole_list, mass_list = format_list(sorted(mole_names)), format_list(sorted(mass_names))
        raise SymglassError(f"{table.name} gives {mole_list} in mol% but {mass_list} in wt%. Use one basis.")
    return {index: name for index, name in columns.items() if table.headers[index].basis in (basis or "mol", None)}


def _is_compound(name: str, header_text: str, table_has_compound: bool) -> bool:
    """Return whether `header_text` can only denote the component `name`. HV, N4 and Tm also parse as formulas."""
    if len(get_elements(name)) < 2:
        return False
    if is_total_iron(header_text):
        return True
    if name.lower() in get_known_components() and header_text not in NON_COMPONENT_NAMES:
        return table_has_compound or bool(re.search("[0-9]", name)) or (header_text == name and not name.isupper())
    return not name.isupper() and (table_has_compound or "O" in get_elements(name))


def detect_columns(
    table: RawTable, names: HeaderNames, candidates: ComponentColumns, expected_components: Collection[str]
) -> tuple[ComponentColumns, tuple[str, ...]]:
    """Return the `candidates` that are components, and a note that names the numeric ones that are not."""
    has_compound = any(_is_compound(name, names[index].name, False) for index, name in candidates.items())
    ambiguous_indices = [
        index
        for index, name in candidates.items()
        if not (_is_compound(name, names[index].name, has_compound) or name in expected_components)
        and not table.headers[index].basis
    ]
    pressure_indices = [index for index in candidates if table.headers[index].text == "P"]
    if not (ambiguous_indices or pressure_indices):
        return candidates, ()
    label_indices = [index for index in ambiguous_indices if table.parse_numbers(index).invalid_mask.mean() > 0.5]
    amounts = {index: _read_amounts(table, index) for index in candidates if index not in label_indices}
    # Overlapping iron columns would inflate the totals.
    iron_indices = [index for index in amounts if candidates[index] in ("FeO", "Fe2O3")]
    closure_amounts = amounts | _rescale_iron_amounts({index: amounts[index] for index in iron_indices}, names)
    indices = _select_by_closure(closure_amounts, [i for i in ambiguous_indices if i in amounts]) if amounts else []
    has_oxide = has_compound and any(is_oxide(candidates[index]) for index in indices)
    for index in [index for index in indices if amounts[index].any()]:
        other_totals = sum(closure_amounts[i] for i in indices if i != index) + np.zeros(len(table))
        if has_oxide and index in ambiguous_indices and _is_quantity_symbol(candidates[index]):
            is_component = _is_complement(amounts[index], other_totals)
        else:
            is_component = index not in pressure_indices or not _is_exactly_closed(other_totals[amounts[index] != 0])
        if not is_component:
            indices.remove(index)
    exclusions = format_list(f"'{table.headers[index].text}'" for index in amounts if index not in indices)
    remedy = "" if expected_components else " `components` overrides this."
    note = f"Excluded {exclusions} from the composition, based on the row totals.{remedy}"
    return {index: candidates[index] for index in indices}, (note,) * bool(exclusions and indices)


def _rescale_iron_amounts(amounts: Mapping[int, FloatArray], names: HeaderNames) -> dict[int, FloatArray]:
    """Return `amounts` scaled so that each row sums to its largest total iron, if it has one."""
    totals = [values for index, values in amounts.items() if is_total_iron(names[index].name)]
    if not totals:
        return {}
    row_totals, row_sums = np.max(totals, axis=0), np.sum(list(amounts.values()), axis=0)
    factors = np.divide(row_totals, row_sums, out=np.ones(len(row_sums)), where=(row_totals > 0) & (row_sums > 0))
    return {index: values * factors for index, values in amounts.items()}


def _is_quantity_symbol(name: str) -> bool:
    return name in _QUANTITY_SYMBOLS or (name.isupper() and name not in _ANIONS)


def _is_exactly_closed(totals: FloatArray) -> bool:
    return bool(np.mean(np.abs(_compute_deviations(totals)) < 2e-4) >= 0.9)


def _is_complement(amounts: FloatArray, other_totals: FloatArray) -> bool:
    """Return whether `amounts` closes the totals row by row, which a column of similar size does only on average."""
    totals = amounts + other_totals
    is_close = np.median(np.abs(_compute_deviations(totals))) <= STRICT_CLOSURE_TOLERANCE
    return _is_exactly_closed(totals) or bool(is_close and totals.std() < 0.5 * other_totals.std())


def check_header_typos(table: RawTable, indices: Iterable[int], components: Iterable[str]) -> None:
    """Reject a numeric column at `indices` that misspells an oxide, if any of `components` is a compound."""
    if any(_is_compound(name, name, False) for name in components):
        for index in indices:
            text = table.headers[index].substance
            if (correction := correct_component_typo(text)) and table.is_numeric(index):
                raise SymglassError(f"The header '{text}' of {table.name} is not a formula. Did you mean {correction}?")


def find_missing_columns(
    table: RawTable, names: HeaderNames, indices: Iterable[int], components: Collection[str], totals: FloatArray
) -> list[int]:
    """Return the unused `indices` whose headers resemble another component and that improve the closure of `totals`."""
    amounts = {}
    for index in indices:
        text, name = table.headers[index].substance, names.get(index)
        component = resolve_component(name.name) if name and name.qualifier else None
        # SiO2_error describes a component that is already read, and a ratio or a trace is not on the scale of totals.
        is_variant = component and component not in components and len(get_elements(component)) > 1
        if (is_variant or _GENERIC_COMPOUND.fullmatch(text)) and not re.search("(?i)/|pp[mb]|ratio", text):
            amounts[index] = _read_amounts(table, index) / infer_expected_total(totals)
    deviations = _compute_deviations(totals) if amounts else totals
    for subset in (*([index] for index in amounts), list(amounts)):
        addition = sum(amounts[index] for index in subset) * (totals > 0)
        row_mask = addition > 0
        if np.abs(deviations + addition)[row_mask].sum() < 0.7 * np.abs(deviations[row_mask]).sum():
            return subset
    return []


def _select_by_closure(amounts: Mapping[int, FloatArray], ambiguous_indices: list[int]) -> list[int]:
    """Return the unambiguous keys of `amounts`, and the `ambiguous_indices` that bring the totals to 1 or 100."""
    deviation, indices = min(_eliminate_columns(dict(amounts), ambiguous_indices, total) for total in (100, 1))
    if len(ambiguous_indices) == len(amounts):
        return [] if deviation > STRICT_CLOSURE_TOLERANCE or len(indices) < 2 else indices
    return [index for index in amounts if index not in ambiguous_indices] if deviation > CLOSURE_TOLERANCE else indices


def _eliminate_columns(
    amounts: dict[int, FloatArray], ambiguous_indices: list[int], expected_total: float
) -> tuple[float, list[int]]:
    """Greedily remove from `amounts` the `ambiguous_indices` that do not bring the totals towards `expected_total`.

    Return the median relative deviation of the totals, and the remaining indices.
    """
    deviations = np.sum(list(amounts.values()), axis=0) / expected_total - 1
    while True:
        removal_gains = {}
        for index in (index for index in ambiguous_indices if index in amounts and amounts[index].any()):
            row_mask = amounts[index] != 0
            error = np.abs(deviations[row_mask]).sum()
            error_after_removal = np.abs(deviations[row_mask] - amounts[index][row_mask] / expected_total).sum()
            if error > 0.7 * error_after_removal or (amounts[index] < 0).mean() > 0.1:
                removal_gains[index] = error - error_after_removal
        if not removal_gains:
            return float(np.median(np.abs(deviations))), list(amounts)
        deviations = deviations - amounts.pop(max(removal_gains, key=removal_gains.__getitem__)) / expected_total
