"""Fitting thousands of different skeletons at once, by Levenberg–Marquardt with variable projection.

The nodes of all trees share flat arrays, so one NumPy call evaluates the nodes of one depth and kind. The root's
weights are linear, and are solved for at every step. Without that, a fit whose terms nearly cancel takes hundreds
of iterations instead of about ten.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from symglass.core.arrays import BoolArray, FloatArray, IntArray
from symglass.search.skeletons.skeleton import AFFINE, EXP, FITTED, LOG, Node

MIN_DAMPING, MAX_DAMPING = 1e-14, 1e3
MIN_INITIAL_LOG_ARGUMENT = 0.05
MIN_LOG = -5.0  # in a scale, so that the logarithm of a zero does not dominate it
PADDING = -9


class Sample(NamedTuple):
    logs: FloatArray  # [column, row]: log|x/x_ref|
    signs: FloatArray  # [column, row]
    y: FloatArray
    row_weights: FloatArray  # multiply the residuals

    def take_rows(self, indices: IntArray) -> Sample:
        return Sample(self.logs[:, indices], self.signs[:, indices], self.y[indices], self.row_weights[indices])


class Trees(NamedTuple):
    """Each field is [tree, node], with the nodes in pre-order."""

    kinds: IntArray
    parents: IntArray
    depths: IntArray
    exponents: FloatArray
    amplitudes: FloatArray

    @staticmethod
    def from_roots(roots: Sequence[Node]) -> Trees:
        records: list[float] = []

        def append_subtree(node: Node, parent: int, depth: int, tree: int, index: int) -> int:
            records.extend((tree, index, node.kind, parent, depth, node.exponent, node.amplitude))
            next_index = index + 1
            for child in node.children:
                next_index = append_subtree(child, index, depth + 1, tree, next_index)
            return next_index

        width = max(append_subtree(root, 0, 0, tree, 0) for tree, root in enumerate(roots))
        table, fields = np.reshape(records, (-1, 7)).T, np.full((5, len(roots), width), float(PADDING))
        fields[:, table[0].astype(int), table[1].astype(int)] = table[2:]
        kinds, parents, depths = fields[:3].astype(np.int64)
        return Trees(kinds, parents, depths, fields[3], fields[4])

    def take_trees(self, indices: IntArray) -> Trees:
        return Trees._make(field[indices] for field in self)


class _Layer(NamedTuple):
    kind: int
    nodes: slice
    children: csr_array  # [node of the layer, any node]: the weights
    signs: FloatArray  # of an EXP node's product
    squared_mask: BoolArray  # the LOG nodes with an exponent of 2, whose argument may be negative


class Batch:
    """The nodes other than roots, in the order of evaluation: leaves, then layers of decreasing depth."""

    def __init__(self, trees: Trees, sample: Sample) -> None:
        self.trees, self.sample = trees, sample
        tree_ids, positions = np.nonzero(trees.depths > 0)
        kinds, depths = trees.kinds[tree_ids, positions], trees.depths[tree_ids, positions]
        layer_ids = np.where(kinds >= 0, 0, 2 * (depths.max() - depths) - kinds)
        order = np.argsort(layer_ids, kind="stable")
        self.tree_ids, self.positions, kinds, self.size = tree_ids[order], positions[order], kinds[order], len(order)
        self.index = self.tree_ids, self.positions
        flat_indices = np.full(trees.kinds.shape, self.size)  # All roots share one extra index.
        flat_indices[self.index] = np.arange(self.size)
        self.parents = flat_indices[self.tree_ids, trees.parents[self.index]]
        self.weights, self.intercepts = trees.exponents[self.index], np.zeros(len(trees.kinds))
        # The rows of padding, which are zero, and of the intercept follow those of the nodes.
        self.values, self.slopes = np.zeros((self.size + 2, len(sample.y))), np.ones((self.size + 1, len(sample.y)))
        self.values[: (kinds >= 0).sum()], self.values[-1] = sample.logs[kinds[kinds >= 0]], 1.0
        self.layers = self._build_layers(kinds, layer_ids[order])
        self.has_intercept = trees.kinds[:, 0] == AFFINE
        self.terms = self._pack_indices(flat_indices, trees.depths == 1)
        self.inner_nodes = self._pack_indices(flat_indices, (trees.depths > 1) & (trees.exponents == FITTED))
        self.basis_indices = np.column_stack([self.terms, self.size + self.has_intercept])
        self.basis_offsets = (~self.has_intercept[:, None] & (self.basis_indices != self.size))[..., None]

    def _pack_indices(self, flat_indices: IntArray, mask: BoolArray) -> IntArray:
        """Return the flat indices of each tree's nodes in `mask`, padded with `size`."""
        return np.sort(np.where(mask, flat_indices, self.size), axis=1)[:, : max(mask.sum(axis=1).max(), 1)]

    def _build_layers(self, kinds: IntArray, layer_ids: IntArray) -> list[_Layer]:
        children = np.argsort(self.parents, kind="stable")
        starts = np.searchsorted(self.parents[children], np.arange(self.size + 1))
        signs = np.ones((self.size + 1, len(self.sample.y) if (self.sample.signs < 0).any() else 1))
        for column in np.flatnonzero((self.sample.signs < 0).any(axis=1)):
            signs[self.parents[(kinds == column) & (self.weights % 2 == 1)]] *= self.sample.signs[column]
        layers, edges = [], np.r_[np.flatnonzero(np.diff(layer_ids)) + 1, self.size]
        for start, stop in pairwise(edges):
            indices, shape = children[starts[start] : starts[stop]], (stop - start, len(self.values))
            matrix = csr_array((np.ones(len(indices)), indices, starts[start : stop + 1] - starts[start]), shape)
            nodes = slice(start, stop)
            layers.append(_Layer(kinds[start], nodes, matrix, signs[nodes], self.weights[nodes] == 2))
        return layers

    def _sum_children(self, layer: _Layer) -> FloatArray:
        layer.children.data = self.weights[layer.children.indices]
        return layer.children @ self.values

    def _activate_layer(self, layer: _Layer, sums: FloatArray) -> None:
        if layer.kind == EXP:
            np.multiply(np.exp(sums, out=sums), layer.signs, out=self.slopes[layer.nodes])
            np.subtract(self.slopes[layer.nodes], 1.0, out=self.values[layer.nodes])
        else:
            sums += 1.0
            np.divide(1.0, sums, out=self.slopes[layer.nodes])
            sums[layer.squared_mask] = np.abs(sums[layer.squared_mask])
            np.log(sums, out=self.values[layer.nodes])

    def _evaluate_nodes(self) -> None:
        for layer in self.layers:
            self._activate_layer(layer, self._sum_children(layer))

    def _compute_scales(self, nodes: IntArray | slice) -> FloatArray:
        """Return the nodes' root mean squares. The sign is that of the trend with y, which most edits preserve."""
        values, trend = np.maximum(self.values[nodes], MIN_LOG), np.sign(self.sample.y - np.median(self.sample.y))
        return np.copysign(np.sqrt(np.einsum("nr,nr->n", values, values) / len(trend)), values @ trend)

    def initialize_weights(self, amplitudes: FloatArray, weights: FloatArray) -> None:
        """Set the fitted weights to `weights`, or from `amplitudes` where those are NaN. Both are [tree, node].

        Weights that would leave a logarithm undefined are shrunk.
        """
        amplitudes, weights, fitted_mask = amplitudes[self.index], weights[self.index], self.weights == FITTED
        for layer in self.layers:
            children = layer.children.indices[fitted_mask[layer.children.indices]]
            scaled_weights = amplitudes[children] / self._compute_scales(children)
            self.weights[children] = np.where(np.isnan(weights[children]), scaled_weights, weights[children])
            sums = self._sum_children(layer)
            if layer.kind == LOG:
                minima = sums.min(axis=1)
                factors = np.where((minima <= -1) & ~layer.squared_mask, (MIN_INITIAL_LOG_ARGUMENT - 1) / minima, 1.0)
                self.weights[children] *= factors[self.parents[children] - layer.nodes.start]
                sums *= factors[:, None]
            self._activate_layer(layer, sums)

    def compute_amplitudes(self) -> FloatArray:
        self._evaluate_nodes()
        amplitudes = np.full(self.trees.kinds.shape, np.nan)
        amplitudes[self.index] = self.weights * self._compute_scales(slice(self.size))
        # A term's amplitude becomes an initial value if an edit moves the term into a function.
        return np.where(self.trees.depths == 1, amplitudes / self.sample.y.std(), amplitudes)

    def _project_target(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Solve for the root's weights. Return the weighted basis, its coefficients and the residuals."""
        self._evaluate_nodes()
        basis = (self.values[self.basis_indices] + self.basis_offsets) * self.sample.row_weights
        target = self.sample.y * self.sample.row_weights
        coefficients = _solve_damped(basis @ basis.mT, basis @ target, MIN_DAMPING)
        return basis, coefficients, target - (coefficients[:, None] @ basis)[:, 0]

    def _compute_jacobian(self, coefficients: FloatArray) -> FloatArray:
        """Return the derivatives by the inner weights as [tree, weight, row]. This overwrites `slopes`."""
        weights, parents = np.append(self.weights, 0.0), np.append(self.parents, self.size)
        weights[self.terms], self.slopes[-1] = coefficients[:, :-1], self.sample.row_weights
        for layer in reversed(self.layers):
            self.slopes[layer.nodes] *= self.slopes[parents[layer.nodes]] * weights[layer.nodes, None]
        return self.slopes[parents[self.inner_nodes]] * self.values[self.inner_nodes]

    def minimize_losses(self, damping: FloatArray, iteration_count: int) -> FloatArray:
        """Optimize the weights, update each tree's `damping` in place, and return the mean squared residuals."""
        mask, term_count = self.inner_nodes < self.size, self.basis_indices.shape[1]
        size, losses = term_count + mask.shape[1], np.full(len(mask), np.inf)
        normal_matrices, gradients = np.zeros((len(mask), size, size)), np.zeros((len(mask), size))
        best_weights, step_lengths = np.append(self.weights, 0.0)[self.inner_nodes], np.ones(len(mask))
        trial_weights, nodes = best_weights, self.inner_nodes[mask]
        for iteration in range(iteration_count + 1):
            basis, coefficients, residuals = self._project_target()
            trial_losses = np.einsum("tr,tr->t", residuals, residuals) / residuals.shape[1]
            is_better = trial_losses < losses
            losses[is_better], best_weights[is_better] = trial_losses[is_better], trial_weights[is_better]
            if iteration == iteration_count:
                break
            if iteration:
                damping[:] = np.clip(damping * np.where(is_better, 0.05, 6.0), MIN_DAMPING, MAX_DAMPING)
                step_lengths = np.where(is_better, np.minimum(2 * step_lengths, 1.0), 0.4 * step_lengths)
            jacobian = np.concatenate([basis, self._compute_jacobian(coefficients)], axis=1)[is_better]
            normal_matrices[is_better] = jacobian @ jacobian.mT
            gradients[is_better] = (jacobian @ residuals[is_better, :, None])[..., 0]
            dampings = np.where(np.arange(size) < term_count, MIN_DAMPING, damping[:, None])
            steps = _solve_damped(normal_matrices, gradients, dampings)[:, term_count:]
            trial_weights = best_weights + step_lengths[:, None] * steps
            self.weights[nodes] = trial_weights[mask]
        self.weights[nodes] = best_weights[mask]
        return losses

    def solve_linear_weights(self) -> None:
        coefficients, mask = self._project_target()[1], self.terms < self.size
        self.weights[self.terms[mask]], self.intercepts = coefficients[:, :-1][mask], coefficients[:, -1]

    def get_weights(self) -> FloatArray:
        """Return the weights as [tree, node], with the intercept in place of the root's."""
        weights = np.zeros(self.trees.kinds.shape)
        weights[self.index], weights[:, 0] = self.weights, self.intercepts
        return weights

    def take_trees(self, indices: IntArray, sample: Sample) -> Batch:
        batch = Batch(self.trees.take_trees(indices), sample)
        batch.weights = self.get_weights()[indices][batch.index]
        return batch


def _solve_damped(normal_matrices: FloatArray, gradients: FloatArray, damping: FloatArray | float) -> FloatArray:
    """Solve each system after scaling it to a unit diagonal. One that is not finite gives NaN or zeros."""
    diagonal = np.arange(gradients.shape[1])
    scales = 1 / np.sqrt(normal_matrices[:, diagonal, diagonal] + 1e-280)
    matrices = normal_matrices * scales[:, None] * scales[..., None]
    matrices[~np.isfinite(matrices.sum(axis=(1, 2)))] = 0.0
    matrices[:, diagonal, diagonal] = 1.0 + damping
    try:
        return np.linalg.solve(matrices, (gradients * scales)[..., None])[..., 0] * scales
    except np.linalg.LinAlgError:
        # In a rank-deficient system, round-off can cancel a damping as small as MIN_DAMPING.
        return _solve_damped(normal_matrices, gradients, 100 * damping)
