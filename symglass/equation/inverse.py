"""Solving an equation for one of its numeric inputs."""

import numpy as np

from symglass.core.arrays import FloatArray, IntArray
from symglass.core.errors import OptionError
from symglass.core.options import check_choice
from symglass.equation.curves import FIXED_POINTS, convert_log_viscosity
from symglass.equation.glasses import Glasses
from symglass.equation.model import Equation, Prediction
from symglass.equation.values import Column, Target

GRID_POINT_COUNT, BISECTION_COUNT = 96, 44


def get_input(equation: Equation, name: str) -> Column:
    """Return the input with the name or header `name`."""
    columns = {text: column for column in equation.inputs for text in (column.name, column.header) if text}
    return columns[check_choice("input of this equation named", name, columns)]


def resolve_level(target: Target, level: str | float) -> float:
    """Return the formula's value for `level`: a number in the unit of the target's column, or a fixed point's name."""
    points, text = {name.lower(): value for name, value in FIXED_POINTS.items()}, str(level).strip().lower()
    if text in points:
        if (value := convert_log_viscosity(target, points[text])) is None:
            raise OptionError(f"The {level} point needs a viscosity with a unit, not {target.label}. Use a number.")
    else:
        try:
            value = float(level)
        except ValueError:
            raise OptionError(f"'{level}' is neither a number nor one of {', '.join(FIXED_POINTS)}.") from None
    with np.errstate(all="ignore"):
        if not np.isfinite(value := float(target.to_formula_unit(np.array(value)))):
            raise OptionError(f"{level} is not a possible value of {target.label}.")
    return value


def get_search_range(equation: Equation, column: Column) -> tuple[float, float]:
    """Return the limits within which `column` is solved for, in the formula's unit. They exceed its fitted range."""
    low, high = equation.domain.columns[column.name].limits
    return (low / 2, 2 * high) if column.is_absolute_temperature else (2 * low - high, 2 * high - low)


def _find_roots(
    equation: Equation, glasses: Glasses, column: Column, levels: FloatArray
) -> tuple[IntArray, FloatArray]:
    """Return the row and the value of every root that a sign change brackets. A pole is not a root."""
    grid = np.linspace(*get_search_range(equation, column), GRID_POINT_COUNT)
    levels = np.where(equation.find_unsupported_rows(glasses), np.nan, levels)
    expr, inputs = equation.precompute_subtrees(equation.expression, glasses, column.name)
    signs = np.sign([equation.evaluate(expr, inputs.with_column(column.name, value)) - levels for value in grid])
    signs[signs == 0] = 1
    steps, rows = np.nonzero(signs[:-1] * signs[1:] < 0)
    brackets, low, high = inputs.take_rows(rows), grid[steps], grid[steps + 1]

    def compute_residuals(values: FloatArray) -> FloatArray:
        return equation.evaluate(expr, brackets.with_column(column.name, values)) - levels[rows]

    tolerances = 1e-6 * np.abs(compute_residuals(high) - compute_residuals(low))
    for _ in range(BISECTION_COUNT):
        middle = (low + high) / 2
        is_below = compute_residuals(middle) * signs[steps, rows] > 0
        low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
    root_mask = np.abs(compute_residuals(low)) <= tolerances
    return rows[root_mask], low[root_mask]


def _select_nearest(rows: IntArray, roots: FloatArray, distances: FloatArray, row_count: int) -> FloatArray:
    order, values = np.argsort(distances, kind="stable"), np.full(row_count, np.nan)
    unique_rows, first_indices = np.unique(rows[order], return_index=True)
    values[unique_rows] = roots[order][first_indices]
    return values


def solve_values(equation: Equation, glasses: Glasses, column: Column, level: float) -> FloatArray:
    """Return `column` in the formula's unit. It is NaN without a solution, or with several in the fitted range."""
    rows, roots = _find_roots(equation, glasses, column, np.full(len(glasses), level))
    distances = np.abs(roots - np.clip(roots, *equation.domain.columns[column.name].limits))
    values = _select_nearest(rows, roots, distances, len(glasses))
    values[np.bincount(rows[distances == 0], minlength=len(glasses)) > 1] = np.nan
    return values


def solve_input(equation: Equation, glasses: Glasses, column: Column, level: float) -> Prediction:
    """Return the values of `column`, in its own unit, at which the formula equals `level`.

    The interval holds the values at which the formula is within the 90% half-width of `level`.
    """
    values = solve_values(equation, glasses, column, level)
    prediction = equation.predict(glasses.with_column(column.name, values))
    ends = []
    for bound in (prediction.lower, prediction.upper):
        with np.errstate(all="ignore"):
            rows, roots = _find_roots(equation, glasses, column, equation.target.to_formula_unit(bound))
        ends.append(_select_nearest(rows, roots, np.abs(roots - values[rows]), len(glasses)))
    is_swapped = (ends[0] > values) | (ends[1] < values)
    lower, upper = np.where(is_swapped, ends[::-1], ends)
    center, lower, upper = map(column.from_formula_unit, (values, lower, upper))
    return Prediction(center, lower, upper, prediction.in_domain)
