"""Converting a fitted law to a formula and its scope, with rounded coefficients and their standard errors."""

import numpy as np

from symglass.core.arrays import FloatArray
from symglass.data.splits import get_group_ids
from symglass.equation.scope import Scope
from symglass.equation.values import CoefficientTable, Constant, Feature, Value
from symglass.expression.notation import format_formula
from symglass.expression.tree import Expr, LeafType, make_constant, make_number, make_operation
from symglass.regression.digits import round_error
from symglass.regression.final_fit import MAX_RELATIVE_SHIFT, round_sequentially
from symglass.regression.model import get_table_keys
from symglass.regression.standard_errors import compute_variances
from symglass.search.laws.curve_data import CurveData
from symglass.search.laws.objective import SUMS_PER_GATE, get_parameter_scales
from symglass.search.laws.search import LawFit, LawSearch
from symglass.search.sparse_gates.conversion import SumBuilder, make_unique_name
from symglass.search.sparse_gates.form import add_parts, apply_gate
from symglass.search.sparse_gates.objective import HUBER_SCALE, compute_jacobian


def _estimate_coefficients(search: LawSearch, law_fit: LawFit) -> tuple[FloatArray, FloatArray]:
    """Return the rounded coefficients and their standard errors as [sum, term], in the formula's units."""
    (form, fit, error_model), data = law_fit, search.data
    objective = search.create_objective(form, np.arange(len(data.dataset)), error_model)
    rows, indices = objective.rows, np.flatnonzero(fit.mask)
    residuals = objective.compute_residuals(fit.theta) / rows.error_scales
    weights = rows.labels.weights / rows.labels.weights.sum() / np.hypot(1, residuals / HUBER_SCALE)
    term_values = data.basis.transform.T @ data.basis.encode_inputs(data.glasses).T
    jacobian = compute_jacobian(objective.differentiate_sums(fit.theta @ term_values), term_values, indices).T
    matrix = objective.linearize_loss(fit.theta, indices)[0]
    variance = float(weights @ residuals**2) / max(len(residuals) - len(indices), 1) + 1e-20
    variances = compute_variances(
        jacobian, weights, residuals, np.linalg.inv(matrix), variance, get_group_ids(data.dataset)
    )
    factors = np.resize(get_parameter_scales(form), len(fit.theta))[:, None] / data.basis.scales
    coefficients, errors, scales = fit.theta * factors, np.zeros(fit.theta.shape), factors[fit.mask]
    errors[fit.mask], values = np.sqrt(variances) * scales, coefficients[fit.mask]
    for extra_digits in range(8):
        precision = matrix / variance / np.outer(scales, scales)
        coefficients[fit.mask] = round_sequentially(values, precision, errors[fit.mask], 10.0**-extra_digits)
        shifts = objective.compute_residuals(coefficients / factors) / rows.error_scales - residuals
        if weights @ shifts**2 <= MAX_RELATIVE_SHIFT**2 * (weights @ residuals**2):
            break
    return coefficients, errors


def _needs_limit(data: CurveData, law_fit: LawFit) -> bool:
    """Return whether a measured glass has a pole or diverges within the range of the measured temperatures."""
    form, y = law_fit.form, data.dataset.y
    parameters = data.compute_parameters(form, law_fit.fit.theta, np.arange(len(y)))
    limited, unlimited = (form.evaluate(parameters, data.temperatures.min(), flag) for flag in (True, False))
    excess = form.sign * (unlimited - limited)
    is_limit_active = np.isclose(form.evaluate(parameters, data.temperatures), form.limit).any()
    return bool(is_limit_active or not np.all((excess > -1e-9) & (excess < np.ptp(y))))


class _ScopeBuilder:
    def __init__(self, data: CurveData) -> None:
        self._data, self._scope = data, Scope(inputs=data.dataset.inputs, tables=data.descriptors)
        self._reserved_names = {
            data.dataset.target.name,
            *(column.name for column in data.dataset.inputs),
            *data.descriptors,
        }
        self._value_builder, self._error_builder = (
            SumBuilder(data.basis, data.glasses, self._scope, self._reserved_names) for _ in range(2)
        )
        self._constants, self._tables, self._features = (
            dict[str, Constant](),
            dict(data.descriptors),
            dict[str, Feature](),
        )

    def add_constant(self, name: str, constant: Constant) -> Expr:
        self._constants[name := make_unique_name(name, self._reserved_names)] = constant
        return make_constant(name)

    def add_feature(self, name: str, expr: Expr, unit: str, description: str) -> Expr:
        name = make_unique_name(name, self._reserved_names)
        self._features[name] = Feature(formula=format_formula(expr), unit=unit, description=description)
        return Expr(LeafType.FEATURE, name=name)

    def add_sum(self, name: str, values: FloatArray, errors: FloatArray, unit: str, description: str) -> Expr | None:
        """Return the leaf of the sum, which is a constant if it has no other term, or None if it has no term."""
        if not values.any():
            return None
        if not values[1:].any():
            error = round_error(errors[0], values[0])
            return self.add_constant(name, Constant(value=values[0], error=error, status="fitted", unit=unit))
        expr = self._value_builder.build_sum(values, unit)
        self._error_builder.build_sum(errors * (values != 0), unit)
        for leaf in filter(
            lambda leaf: leaf.name in self._value_builder.values,
            expr.get_leaves(LeafType.CONSTANT) + expr.get_leaves(LeafType.LEVEL),
        ):
            self._add_parameter(leaf)
        return self.add_feature(name, expr, unit, description)

    def _add_parameter(self, leaf: Expr) -> None:
        entries = [
            Value(value=value, error=round_error(error, value), status="fitted")
            if value
            else Value(value=0, status="convention")
            for value, error in zip(self._value_builder.values[leaf.name], self._error_builder.values[leaf.name])
        ]
        unit, keys = self._value_builder.units[leaf.name], get_table_keys(leaf, self._data.glasses)
        if leaf.op == LeafType.CONSTANT:
            self._constants[leaf.name] = Constant(**entries[0].model_dump(), unit=unit)
        else:
            self._tables[leaf.name] = CoefficientTable(unit=unit, column=leaf.column, entries=dict(zip(keys, entries)))

    def build_scope(self, expr: Expr) -> Scope:
        values = {"constants": self._constants, "tables": self._tables, "features": self._features}
        return self._scope.model_copy(update=values).restrict_to(expr)


def _describe_parameters(data: CurveData, law_fit: LawFit) -> tuple[str, str, str]:
    """Return the name of P, its description, and the description of m."""
    form, target = law_fit.form, data.dataset.target
    quantity = target.name if target.name.lower().startswith(("lg", "ln", "log")) else f"the logarithm of {target.name}"
    if form.is_arrhenius:
        return (
            "L",
            f"value of {quantity} at {form.reference:g} K",
            f"slope of {quantity} in {form.reference:g} K/T, in magnitude",
        )
    if form.reference == data.transition_value:
        description = "glass transition temperature (at a viscosity of 1 TPa s)"
        return "Tg", description, f"fragility index (the slope of {quantity} in Tg/T at Tg)"
    return (
        "Tr",
        f"temperature at which {quantity} is {form.reference:g}",
        f"slope of {quantity} in Tr/T at Tr, in magnitude",
    )


def convert_law(search: LawSearch, law_fit: LawFit) -> tuple[Expr, Scope]:
    data, form, builder = search.data, law_fit.form, _ScopeBuilder(search.data)
    values, errors = (
        array.reshape(-1, SUMS_PER_GATE, array.shape[1]) for array in _estimate_coefficients(search, law_fit)
    )
    (name, description, slope_description), unit = _describe_parameters(data, law_fit), "" if form.is_arrhenius else "K"

    def add_sum(sum_name: str, index: tuple[int, int], sum_unit: str = "", text: str = "linear sum") -> Expr | None:
        return builder.add_sum(sum_name, values[index], errors[index], sum_unit, text)

    has_gates = values[1:, 0].any()
    locations = [add_sum("h0", (0, 0), unit) if has_gates else add_sum(name, (0, 0), unit, description)]
    slopes, asymptote = [add_sum("f0", (0, 1))], add_sum("A", (0, 2), "", "limit at high temperature")
    for index in range(1, len(values)):
        gate = add_sum(f"g{index}", (index, 2), "", "argument of a gate")
        locations.append(apply_gate(add_sum(f"h{index}", (index, 0), unit), gate))
        slopes.append(apply_gate(add_sum(f"f{index}", (index, 1)), gate))
    location, log_slope = (add_parts(parts) or make_number(0) for parts in (locations, slopes))
    reference = Constant(value=form.reference, unit="K", status="reference")
    leaves = {
        "P": builder.add_feature(name, location, unit, description) if has_gates else location,
        "m": builder.add_feature("m", make_operation("exp", log_slope), "", slope_description),
        "A": asymptote or make_number(0),
        "T": Expr(LeafType.COLUMN, name=data.temperature_name),
        "reference": builder.add_constant("Tr", reference) if form.is_arrhenius else make_number(form.reference),
        "limit": make_number(form.limit),
    }
    expr = form.build_expression(_needs_limit(data, law_fit)).substitute(lambda leaf: leaves.get(leaf.name, leaf))
    return expr, builder.build_scope(expr)
