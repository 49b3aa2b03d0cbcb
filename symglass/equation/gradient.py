"""Reverse-mode differentiation of a formula with respect to the mole fractions, with numpy."""

from typing import Any

import numpy as np

from symglass.core.arrays import FloatArray
from symglass.equation.glasses import Glasses
from symglass.equation.model import Equation
from symglass.expression.operators import OPERATORS
from symglass.expression.tree import MIXTURE_SUMS, Expr, LeafType


class Gradient:
    """Caches table lookups for repeated calls with the same `components`, all of which `equation` must support."""

    def __init__(self, equation: Equation, components: tuple[str, ...]) -> None:
        self.equation, self.components = equation, components
        self.tables = {name: table.lookup(components) for name, table in equation.tables.items() if not table.column}
        self.collapsed_features = equation.collapse_features(components)

    def __call__(self, glasses: Glasses) -> tuple[FloatArray, FloatArray]:
        """Return the formula's values for `glasses`, and their derivatives as [glass, component]."""
        values: dict[int, Any] = {}
        gradient, expr = np.zeros_like(glasses.fractions), self.equation.expression
        with np.errstate(all="ignore"):
            result = self._evaluate_node(expr, glasses, values) + np.zeros(len(glasses))
            self._propagate_adjoint(expr, np.ones(len(glasses)), glasses, values, gradient)
        return result, gradient

    def _get_weights(self, leaf: Expr) -> FloatArray:
        return self.tables[MIXTURE_SUMS[leaf.op]] if MIXTURE_SUMS[leaf.op] else np.ones(len(self.components))

    def _get_collapsed_feature(self, node: Expr) -> tuple[FloatArray, Expr] | None:
        return self.collapsed_features.get(node.name) if node.op == LeafType.FEATURE else None

    def _evaluate_node(self, node: Expr, glasses: Glasses, values: dict[int, Any]) -> Any:
        if id(node) not in values:
            if node.args:
                value = OPERATORS[node.op].value(*(self._evaluate_node(arg, glasses, values) for arg in node.args))
            elif collapsed := self._get_collapsed_feature(node):
                value = glasses.fractions @ collapsed[0] + self._evaluate_node(collapsed[1], glasses, values)
            elif node.op == LeafType.FEATURE:
                value = self._evaluate_node(self.equation.get_definition(node.name), glasses, values)
            elif node.op in MIXTURE_SUMS:
                weights = self._get_weights(node)
                value = glasses.fractions @ (weights * self.tables[node.name]) / (glasses.fractions @ weights)
            else:
                value = self.equation.evaluate(node, glasses)
            values[id(node)] = value
        return values[id(node)]

    def _propagate_adjoint(
        self, node: Expr, adjoint: FloatArray, glasses: Glasses, values: dict[int, Any], gradient: FloatArray
    ) -> None:
        if node.args:
            derivatives = OPERATORS[node.op].derivatives(*(values[id(arg)] for arg in node.args), values[id(node)])
            for arg, derivative in zip(node.args, derivatives if len(node.args) > 1 else (derivatives,)):
                self._propagate_adjoint(arg, adjoint * derivative, glasses, values, gradient)
        elif collapsed := self._get_collapsed_feature(node):
            gradient += np.where(np.isfinite(adjoint), adjoint, 0)[:, None] * collapsed[0]
            self._propagate_adjoint(collapsed[1], adjoint, glasses, values, gradient)
        elif node.op == LeafType.FEATURE:
            self._propagate_adjoint(self.equation.get_definition(node.name), adjoint, glasses, values, gradient)
        elif node.op in MIXTURE_SUMS:
            weights = self._get_weights(node)
            scale = np.where(np.isfinite(adjoint), adjoint, 0) / (glasses.fractions @ weights)
            gradient += scale[:, None] * weights * (self.tables[node.name] - values[id(node)][:, None])
        elif node.op == LeafType.FRACTION and node.name in self.components:
            gradient[:, self.components.index(node.name)] += np.where(np.isfinite(adjoint), adjoint, 0)
