"""Converting a dataset and a model to the arrays that the kernels take."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from symglass.core.arrays import BoolArray, FloatArray, IntArray
from symglass.data.dataset import Dataset
from symglass.data.splits import get_group_ids
from symglass.equation.glasses import Glasses
from symglass.equation.scope import Scope
from symglass.expression.tree import MIXTURE_SUMS, Expr, LeafType
from symglass.kernels.dispatch import COLUMN, CONSTANT, NUMBER, OPCODES, TABLE
from symglass.kernels.program import DesignMatrix, GroupIndex, Program, Weightings, link_program
from symglass.regression.model import Model, get_table_keys, get_weighting
from symglass.regression.policy import SearchPolicy
from symglass.regression.prior import compute_group_weights, compute_prior_precision


class CompiledModel(NamedTuple):
    program: Program
    theta: FloatArray
    free_mask: BoolArray


def _build_unweighted_matrix(
    columns: FloatArray, column_ranges: FloatArray, key_weights: list[FloatArray], prior: FloatArray, y: FloatArray
) -> DesignMatrix:
    """Return a matrix with equal row weights. `key_weights` has a dense [row, key] array for each weighting."""
    starts, keys, weights = [], list[IntArray](), []
    for dense_weights in key_weights:
        row_indices, key_indices = np.nonzero(dense_weights)
        starts.append(sum(map(len, keys)) + np.searchsorted(row_indices, np.arange(len(y) + 1)))
        keys.append(key_indices)
        weights.append(dense_weights[row_indices, key_indices])
    widths = np.array([dense_weights.shape[1] for dense_weights in key_weights])
    weightings = Weightings(widths, np.array(starts), np.concatenate(keys), np.concatenate(weights), prior)
    return DesignMatrix(columns, column_ranges, weightings, y, float(y.var()) or 1.0, np.ones(len(y)), np.ones(len(y)))


def build_plain_matrix(x: FloatArray, y: FloatArray) -> DesignMatrix:
    """Return the matrix for formulas in the columns of `x`, without coefficient tables."""
    columns, column_ranges = np.ascontiguousarray(x.T), np.column_stack([x.min(axis=0), x.max(axis=0)])
    return _build_unweighted_matrix(columns, column_ranges, [np.ones((len(y), 1))], np.ones((1, 1, 1)), np.array(y))


class DesignMatrixBuilder:
    """Builds a fixed set of columns and weightings for any rows of one dataset.

    Keys and ranges come from the inputs of all rows, which are the final equation's domain. Target values are
    read only at the row indices passed to `build_matrix`.
    """

    def __init__(
        self, dataset: Dataset, scope: Scope, policy: SearchPolicy, columns: Iterable[Expr], weightings: Iterable[Expr]
    ) -> None:
        self.dataset, self.scope, self.policy = dataset, scope, policy
        self.columns = list(dict.fromkeys(columns))
        self.weightings = [Expr(LeafType.CONSTANT), *dict.fromkeys(weightings)]
        self.keys = {weighting: get_table_keys(weighting, dataset.glasses) for weighting in self.weightings}
        max_width = max(map(len, self.keys.values()))
        self._prior = np.zeros((len(self.keys), max_width, max_width))
        for index, (weighting, keys) in enumerate(self.keys.items()):
            weights = self.compute_weights(weighting, dataset.glasses)
            components = keys if weighting.op in MIXTURE_SUMS else ()
            self._prior[index, : len(keys), : len(keys)] = compute_prior_precision(weights, components)
        self._programs: dict[tuple[Expr, tuple[tuple[str, int], ...]], Program] = {}
        self._column_ranges = np.array([self._compute_range(leaf) for leaf in self.columns]).reshape(-1, 2)

    @classmethod
    def from_models(cls, dataset: Dataset, scope: Scope, policy: SearchPolicy, models: Iterable[Model]) -> Self:
        leaves = [(leaf, model.is_fitted(leaf)) for model in models for leaf in model.expr.get_leaves()]
        columns = [leaf for leaf, is_fitted in leaves if not is_fitted and leaf.op != LeafType.NUMBER]
        weightings = [get_weighting(leaf) for leaf, is_fitted in leaves if is_fitted and leaf.op != LeafType.CONSTANT]
        return cls(dataset, scope, policy, columns, weightings)

    def with_models(self, *models: Model) -> Self:
        """Return a builder for the leaves of `models`, with the same dataset, scope and policy."""
        return self.from_models(self.dataset, self.scope, self.policy, models)

    def compute_weights(self, weighting: Expr, glasses: Glasses) -> FloatArray:
        if weighting.op in MIXTURE_SUMS:
            return self.scope.compute_weights(weighting.op, glasses)
        if weighting.op == LeafType.LEVEL:
            return 1.0 * (glasses.categories[weighting.column][:, None] == np.array(self.keys[weighting], object))
        return np.ones((len(glasses), 1))

    def _compute_range(self, leaf: Expr) -> tuple[float, float]:
        glasses = self.dataset.glasses
        if leaf.op in MIXTURE_SUMS:
            # The range covers every composition, as that of a fitted table does.
            component_mask = self.scope.compute_weights(leaf.op, glasses).any(axis=0)
            values = self.scope.tables[leaf.name].lookup(glasses.components)[component_mask]
        else:
            values = self.scope.evaluate(leaf, glasses)
        return values.min(), values.max()

    def build_matrix(self, indices: IntArray | None = None, by_publication: bool = False) -> DesignMatrix:
        """Build the rows at `indices`, or all rows. `by_publication` accounts for correlation within each group."""
        dataset = self.dataset if indices is None else self.dataset.take_rows(indices)
        matrix = self.build_matrix_for(dataset.glasses, dataset.y)
        if dataset.sigma is not None:
            inverse_sigma = 1 / dataset.sigma
            matrix = matrix._replace(inverse_sigma=inverse_sigma / np.sqrt(np.mean(inverse_sigma**2)))
        if not by_publication or (group_ids := get_group_ids(dataset)).max() + 1 == len(dataset):
            return matrix
        if self.policy.random_intercepts:
            return matrix._replace(groups=GroupIndex.from_group_ids(group_ids))
        return matrix._replace(sample_weight=compute_group_weights(group_ids))

    def build_matrix_for(self, glasses: Glasses, y: FloatArray | None = None) -> DesignMatrix:
        y = np.zeros(len(glasses)) if y is None else np.array(y)
        columns = np.array([self.scope.evaluate(leaf, glasses) for leaf in self.columns]).reshape(-1, len(glasses))
        key_weights = [self.compute_weights(weighting, glasses) for weighting in self.weightings]
        return _build_unweighted_matrix(columns, self._column_ranges, key_weights, self._prior, y)

    def compile_model(self, model: Model) -> CompiledModel:
        if (key := (model.expr, tuple(zip(model.values, model.sizes)))) not in self._programs:
            self._programs[key] = self._build_program(model)
        return CompiledModel(self._programs[key], model.theta, model.free_mask)

    def _build_program(self, model: Model) -> Program:
        offsets, nodes = dict(zip(model.values, np.cumsum([0, *model.sizes]))), list(model.expr.walk())

        def encode_node(node: Expr) -> tuple[int, int, int]:
            if node.args or node.op == LeafType.NUMBER:
                return OPCODES.get(node.op, NUMBER), 0, 0
            if not model.is_fitted(node):
                return COLUMN, self.columns.index(node), 0
            opcode = CONSTANT if node.op == LeafType.CONSTANT else TABLE
            return opcode, self.weightings.index(get_weighting(node)), offsets[node.name]

        op, source, offset = (np.array(field, dtype=np.int64) for field in zip(*map(encode_node, nodes)))
        return link_program(op, source, offset, np.array([node.value for node in nodes]))
