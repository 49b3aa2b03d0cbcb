"""The gated form, a0 + (h0 + Σ hk/√(1 + gk²))/√(1 + g0²), in which each name is a linear sum of terms.

Arrays of sums are in the order a0, h0, g0, h1, g1 and so on. No divisor is below 1, so the form has no pole.
"""

from functools import reduce

import numpy as np

from symglass.core.arrays import FloatArray
from symglass.expression.tree import Expr, make_number, make_operation

OFFSET_SUM, NUMERATOR_SUM, DIVISOR_SUM = 0, 1, 2
HEIGHT_SUMS, GATE_SUMS = slice(1, None, 2), slice(2, None, 2)


def list_sum_names(sum_count: int) -> list[str]:
    return ["a0", *(f"{letter}{index}" for index in range(sum_count // 2) for letter in "hg")]


def _compute_parts(sums: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return each factor 1/√(1 + g²), each height times its factor with the numerator first, and the form's values."""
    factors = 1 / np.sqrt(1 + sums[GATE_SUMS] ** 2)
    products = sums[HEIGHT_SUMS] * factors
    products[0] += products[1:].sum(axis=0) * factors[0]
    return factors, products, sums[OFFSET_SUM] + products[0]


def evaluate_form(sums: FloatArray) -> FloatArray:
    """Return one value per row of `sums`, which is [sum, row]."""
    return _compute_parts(sums)[-1]


def linearize_form(sums: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the values, and the derivative with respect to each of `sums`."""
    (factors, products, values), derivatives = _compute_parts(sums), np.empty_like(sums)
    derivatives[OFFSET_SUM], derivatives[HEIGHT_SUMS] = 1, factors
    derivatives[GATE_SUMS] = -sums[GATE_SUMS] * factors**2 * products
    derivatives[DIVISOR_SUM + 1 :] *= factors[0]
    return values, derivatives


def merge_constant_gates(theta: FloatArray) -> FloatArray:
    """Return equivalent coefficients as [sum, term], without constant gates and with the unused gates last.

    A height whose gate is constant would be collinear with the sum that it is added to.
    """
    theta = theta.copy()
    heights, gates = theta[HEIGHT_SUMS], theta[GATE_SUMS]
    for index in range(1, len(gates)):
        if not (gates[index, 1:].any() and heights[index].any()):
            heights[0] += heights[index] / np.hypot(1, gates[index, 0])
            heights[index] = gates[index] = 0
    if not (gates[0, 1:].any() and heights.any()):
        heights /= np.hypot(1, gates[0, 0])
        theta[OFFSET_SUM] += heights[0]
        heights[0] = gates[0] = 0
    order = 1 + np.argsort(~gates[1:].any(axis=1), kind="stable")
    heights[1:], gates[1:] = heights[order], gates[order]
    return theta


def add_parts(parts: list[Expr | None]) -> Expr | None:
    addends = [part for part in parts if part is not None]
    return reduce(lambda left, right: make_operation("add", left, right), addends) if addends else None


def apply_gate(height: Expr | None, gate: Expr | None) -> Expr | None:
    if height is None or gate is None:
        return height
    radicand = make_operation("add", make_number(1), make_operation("square", gate))
    return make_operation("div", height, make_operation("sqrt", radicand))


def build_form_expression(sums: list[Expr | None]) -> Expr:
    """Return the form with `sums` as operands. None stands for a sum without terms."""
    gated_parts = map(apply_gate, sums[HEIGHT_SUMS][1:], sums[GATE_SUMS][1:])
    quotient = apply_gate(add_parts([sums[NUMERATOR_SUM], *gated_parts]), sums[DIVISOR_SUM])
    return add_parts([sums[OFFSET_SUM], quotient]) or make_number(0)
