"""A formula together with its parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise

import numpy as np

from symglass.core.arrays import BoolArray, FloatArray
from symglass.equation.glasses import Glasses
from symglass.expression.tree import MIXTURE_SUMS, TABLE_LEAVES, Expr, LeafType


@dataclass(frozen=True)
class Model:
    expr: Expr
    values: Mapping[str, FloatArray]  # one parameter for a constant, and one per key for a coefficient table
    fixed_masks: Mapping[str, BoolArray] = field(default_factory=dict)  # the parameters that a fit does not change
    bounds: Mapping[str, FloatArray] = field(default_factory=dict)  # as [parameter, lower or upper]

    def is_fitted(self, leaf: Expr) -> bool:
        return leaf.op in (LeafType.CONSTANT, *TABLE_LEAVES) and leaf.name in self.values

    @property
    def fitted_leaves(self) -> list[Expr]:
        return list(filter(self.is_fitted, self.expr.get_leaves()))

    @property
    def sizes(self) -> list[int]:
        return [len(values) for values in self.values.values()]

    @property
    def table_count(self) -> int:
        return sum(size > 1 for size in self.sizes)

    @property
    def theta(self) -> FloatArray:
        return np.concatenate([np.empty(0), *self.values.values()])

    @property
    def free_mask(self) -> BoolArray:
        if not self.fixed_masks:
            return np.ones(sum(self.sizes), bool)
        masks = [self.fixed_masks.get(name, np.zeros(len(values), bool)) for name, values in self.values.items()]
        return ~np.concatenate([np.empty(0, bool), *masks])

    @property
    def theta_bounds(self) -> tuple[FloatArray, FloatArray]:
        """The lower and the upper bound of each element of `theta`, which may be infinite."""
        arrays = [self.bounds.get(name, [(-np.inf, np.inf)] * len(values)) for name, values in self.values.items()]
        lower, upper = np.concatenate([np.empty((0, 2)), *arrays]).T
        return lower, upper

    @property
    def active_bound_mask(self) -> BoolArray:
        """The free parameters that equal one of their bounds."""
        return self.free_mask & np.equal(self.theta, self.theta_bounds).any(axis=0)

    def split_by_name(self, vector: np.ndarray) -> dict[str, np.ndarray]:
        """Split `vector`, which has one element per parameter, in the same way as `values`."""
        bounds = pairwise(accumulate(self.sizes, initial=0))
        return {name: vector[start:stop] for name, (start, stop) in zip(self.values, bounds)}

    def with_theta(self, theta: FloatArray) -> Model:
        return replace(self, values=self.split_by_name(theta))

    def with_free_mask(self, free_mask: BoolArray) -> Model:
        return replace(self, fixed_masks=self.split_by_name(~free_mask))


def get_weighting(leaf: Expr) -> Expr:
    """Return `leaf` without its name, which identifies the weighting that it shares with other tables."""
    return Expr(leaf.op, column=leaf.column)


def get_table_keys(leaf: Expr, glasses: Glasses) -> tuple[str, ...]:
    """Return the keys of the parameters of `leaf`: category levels, components, or "" for a constant."""
    if leaf.op == LeafType.LEVEL:
        return tuple(dict.fromkeys(glasses.categories[leaf.column]))
    return glasses.components if leaf.op in MIXTURE_SUMS else ("",)
