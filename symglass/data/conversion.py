"""Stage 4, units and basis: resolving how each parsed column converts to the values that a formula takes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from symglass.chemistry.formulas import compute_molar_mass
from symglass.core.arrays import FloatArray
from symglass.core.errors import SymglassError
from symglass.core.options import Basis
from symglass.data.basis import check_basis, resolve_basis
from symglass.data.columns import ColumnRoles, ParsedColumn
from symglass.data.headers import Header
from symglass.equation.domain import Range
from symglass.equation.model import Equation
from symglass.equation.values import Column, Target
from symglass.unit_spelling import split_logarithm
from symglass.units import get_conversion_factor, parse_unit

type Converter = Callable[[FloatArray], FloatArray]

_LOG10_OF_BASE = {"log10": 1.0, "ln": float(1 / np.log(10))}


@dataclass(frozen=True)
class TableUnits:
    basis: Basis | None  # None if neither the table nor the caller states it; mol% is then assumed
    inputs: tuple[Column, ...]
    converters: Mapping[str, Converter]  # of the numeric inputs, by name
    target: Target | None
    sigma_scale: float | None  # None if the uncertainty is absent, or a percentage of the target
    assumed_inputs: tuple[Column, ...] = ()  # the variables whose columns state no unit, and take the training unit


def resolve_units(
    roles: ColumnRoles, basis: Basis | None, log: bool = False, equation: Equation | None = None
) -> TableUnits:
    """Resolve the units of the variables of `equation`. Without `equation`, the headers define the variables."""
    inputs = equation.inputs if equation else tuple(_define_input(*item) for item in roles.inputs.items())
    variables = [variable for variable in inputs if not variable.categorical]
    converters = {variable.name: make_converter(roles.inputs[variable.name].header, variable) for variable in variables}
    assumed_inputs = tuple(
        variable for variable in variables if _is_unit_assumed(roles.inputs[variable.name].header, variable)
    )
    for variable in assumed_inputs:
        if equation and (fitted_range := equation.domain.columns.get(variable.name)):
            _check_assumed_unit(roles.inputs[variable.name], variable, fitted_range)
    if roles.composition:
        basis = resolve_basis(roles.metadata, roles.composition, basis)
        if equation:
            check_basis(equation, roles.metadata.name, basis is not None)
    target = Target(**read_column(roles.target.header).model_dump(), log=log) if roles.target else None
    sigma = read_column(roles.sigma.header) if roles.sigma else None
    is_percentage = sigma and target and sigma.unit == "%" and target.unit != "%"
    sigma_scale = get_difference_scale(sigma, target) if sigma and target and not is_percentage else None
    return TableUnits(basis, inputs, converters, target, sigma_scale, assumed_inputs)


def _is_unit_assumed(header: Header, variable: Column) -> bool:
    """Return whether `header` states no unit, so that it takes that of the training column of `variable`."""
    return bool(variable.given_unit) and header.text != variable.header and not header.to_column().given_unit


def _check_assumed_unit(column: ParsedColumn, variable: Column, fitted_range: Range) -> None:
    """Reject a `column` without a unit if `fitted_range` suggests the formula's unit, such as K instead of °C."""
    values = column.values[np.isfinite(column.values)]
    outlier_mask = fitted_range.find_outside_mask(variable.to_formula_unit(values))
    formula_outlier_mask = fitted_range.find_outside_mask(values)
    # The two ranges may overlap, so a series that only extends beyond the fitted range is accepted.
    if (outlier_mask & ~formula_outlier_mask).any() and formula_outlier_mask.sum() <= outlier_mask.sum():
        raise SymglassError(
            f"The column '{column.header.text}' states no unit, and has values that are outside the fitted range in "
            f"{variable.given_unit} but inside it in {variable.unit or 'the unit of the formula'}. "
            f"Write the unit in its header, as in '{variable.label}'."
        )


def _define_input(name: str, column: ParsedColumn) -> Column:
    if column.is_text:
        return Column(name=name, header=column.header.text, categorical=True)
    return read_column(column.header, name)


def read_column(header: Header, name: str = "") -> Column:
    """Return the column of a `header` whose values are used. Reject an ambiguous unit."""
    if len(header.unit_candidates) > 1:
        choices = " or ".join(unit.input_text for unit in header.unit_candidates)
        example = f"{header.name} ({header.unit_candidates[0].input_text})"
        raise SymglassError(
            f"The unit of the column '{header.text}' could be {choices}. Write one of them, as in '{example}'."
        )
    return header.to_column(name)


def make_converter(header: Header, variable: Column) -> Converter:
    """Return the conversion from the unit of `header` to that of `variable`. An absent unit is assumed to match.

    The result is not logarithmic for a `Target` with `log`.
    """
    # Beside a target, such text is usually a method, as in `Tg (DSC)`.
    has_unknown_unit = not header.unit_candidates and header.text != variable.name and not isinstance(variable, Target)
    if has_unknown_unit and _is_unit_assumed(header, variable) and not _is_logarithm(variable):
        raise SymglassError(
            f"'{header.unit_text}' in the header '{header.text}' is not a recognised unit. "
            f"Write the unit of its values, as in '{variable.label}'."
        )
    scale, offset = (1.0, 0.0) if header.text == variable.header else _get_affine_map(read_column(header), variable)
    scale, offset = scale * variable.scale, offset * variable.scale + variable.offset
    return lambda values: values * scale + offset


def _reread_column(variable: Column) -> Column:
    """Return the unit that the header of `variable` states. An equation file may store another interpretation of it."""
    column = Header(variable.header).to_column()
    return column if column.given_unit else variable


def _get_affine_map(source: Column, variable: Column) -> tuple[float, float]:
    """Return the scale and offset from values of `source` to the unit of the training column of `variable`."""
    destination = _reread_column(variable)
    if _is_logarithm(source) or _is_logarithm(destination):
        return _get_logarithm_map(source, destination)
    if not (source.given_unit and destination.given_unit):
        return 1.0, 0.0
    return compute_affine_map(source, destination, get_unit_factor(source, destination))


def compute_affine_map(source: Column, destination: Column, factor: float) -> tuple[float, float]:
    """Return the scale and offset between the given units of two columns, whose formula units differ by `factor`."""
    is_difference = source.is_temperature_difference or destination.is_temperature_difference
    offset = 0.0 if is_difference else source.offset * factor - destination.offset
    return source.scale * factor / destination.scale, offset / destination.scale


def _is_logarithm(column: Column) -> bool:
    return bool(split_logarithm(column.given_unit or Header(column.header).unit_text)[0])


def _get_logarithm_map(source: Column, destination: Column) -> tuple[float, float]:
    """Return the scale and offset between two logarithms, which may differ in base and in the argument's unit."""
    texts = [column.given_unit or Header(column.header).unit_text for column in (source, destination)]
    if texts[0] == texts[1] or not all(texts):
        return 1.0, 0.0
    (function, argument), (other_function, other_argument) = map(split_logarithm, texts)
    unit, other_unit = (parse_unit(text[1:-1] if text else "") for text in (argument, other_argument))
    if source.given_unit and destination.given_unit and function and other_function and unit and other_unit:
        factor = get_conversion_factor(unit.text, other_unit.text) if argument and other_argument else 1.0
        if factor and unit.offset == other_unit.offset:
            shift = np.log10(factor * unit.scale / other_unit.scale) if argument and other_argument else 0.0
            return _LOG10_OF_BASE[function] / _LOG10_OF_BASE[other_function], shift / _LOG10_OF_BASE[other_function]
    raise _make_conversion_error(source.header, *texts)


def _make_conversion_error(header_text: str, unit: str, expected_unit: str) -> SymglassError:
    return SymglassError(
        f"The column '{header_text}' is in {unit}, which cannot be converted to {expected_unit or 'a plain number'}. "
        "Convert its values, or correct the unit in its header."
    )


def get_unit_factor(source: Column, destination: Column) -> float:
    """Return the factor between two formula units. Logarithms in different units have none."""
    factor = 1.0 if source.unit == destination.unit else get_conversion_factor(source.unit, destination.unit)
    has_logarithm = _is_logarithm(source) or _is_logarithm(destination)
    if factor is None or (has_logarithm and source.given_unit != destination.given_unit):
        raise _make_conversion_error(source.header, source.given_unit, destination.given_unit)
    return factor


def get_difference_scale(source: Column, destination: Column) -> float:
    """Return the factor from a difference in `source` to the formula unit of `destination`. No offset applies."""
    if not source.given_unit:
        return destination.scale
    if _is_logarithm(destination):
        # `sd (Pa s)` beside `log eta (Pa s)` repeats the label of the logarithm.
        is_same_label = Header(source.header).unit_text == Header(destination.header).unit_text
        return 1.0 if is_same_label else _get_logarithm_map(source, destination)[0]
    return source.scale * get_unit_factor(source, destination)


def compute_mole_fractions(
    components: tuple[str, ...], amounts: FloatArray, basis: Basis | None, molar_masses: Mapping[str, float]
) -> FloatArray:
    """Normalize each row of `amounts` on a mole basis. A row of zeros is unchanged. This overwrites `amounts`."""
    if basis == "wt":
        amounts /= [molar_masses.get(name) or compute_molar_mass(name) for name in components]
    totals = amounts.sum(axis=1)
    amounts /= np.where(totals > 0, totals, 1)[:, None]
    return amounts


def convert_sigma(sigma: FloatArray, scale: float | None, target: Target, y: FloatArray) -> FloatArray:
    """Return the uncertainty of `y`. If `scale` is None, `sigma` is a percentage of the measured value."""
    sigma = sigma / 100 * np.abs(target.from_formula_unit(y)) * target.scale if scale is None else sigma * scale
    return sigma / (10**y * np.log(10)) if target.log else sigma
