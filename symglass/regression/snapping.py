"""Replacing fitted constants by integers, simple fractions and multiples of π that are consistent with the data."""

from functools import cache
from itertools import product
from math import gcd, pi

import numpy as np

from symglass.core.arrays import FloatArray
from symglass.equation.dimensions import repair_units
from symglass.expression.simplify import simplify_expression
from symglass.expression.tree import Expr, LeafType, make_constant, make_number, make_operation
from symglass.kernels.least_squares import SolverOptions
from symglass.regression.design_matrix import DesignMatrixBuilder
from symglass.regression.fitting import compute_loss, refit_model
from symglass.regression.model import Model
from symglass.regression.standard_errors import estimate_uncertainty

MAX_Z_SCORE = 3
# With a larger error, some exact number would always match. Other than for n and 1/n, the limit is a tenth of this.
MAX_RELATIVE_ERROR = 0.01
ONE, PI = make_number(1), make_constant("pi")


def _make_multiple(factor: int, expr: Expr) -> Expr:
    if expr == ONE:
        return make_number(factor)
    return expr if factor == 1 else make_operation("mul", make_number(factor), expr)


@cache
def _list_exact_numbers() -> list[tuple[float, Expr, float]]:
    """Return each number's value, expression and maximum relative error, in order of complexity."""
    pi_squared, root_two_pi = make_operation("square", PI), make_operation("sqrt", _make_multiple(2, PI))
    bases = [(1, ONE, ONE), (pi, PI, ONE), (1 / pi, ONE, PI), (pi**2, pi_squared, ONE), (pi**-2, ONE, pi_squared)]
    numbers = []
    for rank, (value, base_numerator, base_denominator) in enumerate([*bases, ((2 * pi) ** -0.5, ONE, root_two_pi)]):
        for p, q in product(range(1, 9), repeat=2):
            if gcd(p, q) == 1 and min(p, q) <= (3 if rank < 3 else 1):
                numerator, denominator = _make_multiple(p, base_numerator), _make_multiple(q, base_denominator)
                expr = numerator if denominator == ONE else make_operation("div", numerator, denominator)
                max_error = MAX_RELATIVE_ERROR / (10 if rank or min(p, q) > 1 else 1)
                numbers.append((rank + p + q, value * p / q, expr, max_error))
    return [number[1:] for number in sorted(numbers, key=lambda number: number[0])]


def _match_exact_number(value: float, error: float, allow_pi: bool) -> Expr | None:
    """Return the exact number that matches `value`. Multiple matches give None, unless the simplest is n or 1/n."""
    error = max(error, 1e-7 * abs(value))
    matches = [number for number in _list_exact_numbers() if abs(abs(value) - number[0]) <= MAX_Z_SCORE * error]
    if not matches:
        return None
    magnitude, expr, max_error = matches[0]
    if error > max_error * magnitude or (len(matches) > 1 and max_error < MAX_RELATIVE_ERROR):
        return None
    if not allow_pi and PI in expr.get_leaves() and error > 1e-6 * magnitude:
        return None
    if value > 0:
        return expr
    return make_number(-expr.value) if expr.op == LeafType.NUMBER else make_operation("neg", expr)


def _snap_first_constant(model: Model, errors: dict[str, FloatArray], builder: DesignMatrixBuilder) -> Model | None:
    """Replace the first dimensionless constant of `model` that matches an exact number. Return None if none does."""
    solution = repair_units(model.expr, builder.scope, model.values, builder.dataset.target.formula_unit)
    # A fitted constant with a unit marks an empirical law, in which a noisy match with π is a coincidence.
    allow_pi = not any(solution.units.values())
    for name in model.expr.get_names(LeafType.CONSTANT):
        is_dimensionless = name in errors and not solution.units[name] and name not in solution.factors
        if is_dimensionless and (number := _match_exact_number(model.values[name][0], errors[name][0], allow_pi)):
            expr = model.expr.substitute(lambda leaf: number if leaf == make_constant(name) else leaf)  # noqa: B023
            expr = simplify_expression(expr, {})[0]
            return Model(expr, {key: values for key, values in model.values.items() if key in expr.get_names()})
    return None


def snap_constants(model: Model, builder: DesignMatrixBuilder, options: SolverOptions) -> Model:
    """Replace one constant of `model` at a time, and refit the others after each replacement."""
    builder = builder.with_models(model)
    while "pi" in builder.scope.constants:
        matrix = builder.build_matrix()
        model = refit_model(model, builder, matrix, options, 50, 1e-9)[0]
        errors = estimate_uncertainty(model, builder, matrix, options).standard_errors
        if not (snapped_model := _snap_first_constant(model, model.split_by_name(errors), builder)):
            break
        builder = builder.with_models(snapped_model)
        if not np.isfinite(compute_loss(snapped_model, builder, builder.build_matrix(), options)):
            break
        model = snapped_model
    return model
