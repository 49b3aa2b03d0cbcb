"""Deep Boosting for squared loss, adapted from the classifier of Cortes, Mohri and Syed (2014)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csc_array
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.tree import DecisionTreeRegressor

from symglass.core.arrays import FloatArray

MIN_SPARSE_ROW_COUNT = 10_000
MAX_SPARSE_DENSITY = 0.1


def _truncate_tree(tree: Any) -> list[tuple[FloatArray, int]]:
    """Truncate `tree` at each depth. Return the scaled output for every node, and the count of decision nodes."""
    parents, depths = np.zeros(tree.node_count, dtype=int), tree.compute_node_depths() - 1
    decision_nodes = np.flatnonzero(tree.children_left >= 0)
    parents[tree.children_left[decision_nodes]] = parents[tree.children_right[decision_nodes]] = decision_nodes
    ancestors, truncations = np.arange(tree.node_count), []
    for depth in range(depths.max(), 0, -1):
        ancestors = np.where(depths[ancestors] > depth, parents[ancestors], ancestors)
        values = tree.value[ancestors, 0, 0]
        truncations.append((values / (np.abs(values).max() or 1), int((depths[decision_nodes] < depth).sum())))
    return truncations


def _select_coordinate(
    correlations: FloatArray, norms: FloatArray, weights: FloatArray, penalties: FloatArray
) -> tuple[int, float]:
    """Return the coordinate whose soft-thresholded step reduces the objective most, and that step."""
    optima = weights + correlations / norms  # without the penalty
    steps = np.sign(optima) * np.maximum(np.abs(optima) - penalties / (2 * norms), 0) - weights
    gains = 2 * steps * correlations - steps**2 * norms - penalties * (np.abs(weights + steps) - np.abs(weights))
    return int(gains.argmax()), float(steps[gains.argmax()])


@dataclass(eq=False, repr=False)
class DeepBoostRegressor(RegressorMixin, BaseEstimator):
    """Coordinate descent on the squared error plus Σ (λ r + β) |α|, over trees of several depths.

    r bounds the Rademacher complexity of trees of that size, so a deep tree must reduce the error more than a
    shallow one. Each round either adds a tree or changes the weight α of an earlier one.
    """

    rounds: int = 200
    max_depth: int = 7
    lam: float = 1e-3  # λ
    beta: float = 1e-5
    learning_rate: float = 0.2
    random_state: int = 0

    def fit(self, x: FloatArray, y: FloatArray) -> Self:
        rng, points = np.random.RandomState(self.random_state), np.asarray(x, dtype=np.float32)
        self.mean_, self.scale_ = y.mean(), y.std() or 1.0
        residuals, capacity = (y - self.mean_) / self.scale_, self.rounds + self.max_depth
        outputs, (weights, penalties, norms) = np.zeros((capacity, len(y))), np.zeros((3, capacity))
        ensemble: list[tuple[Any, FloatArray]] = []
        settings = {"max_depth": self.max_depth, "max_features": 0.5, "min_samples_leaf": 2, "random_state": rng}
        # The sparse splitter sorts only the non-zero fractions.
        is_sparse = len(y) >= MIN_SPARSE_ROW_COUNT and np.count_nonzero(points) < MAX_SPARSE_DENSITY * points.size
        matrix = csc_array(points) if is_sparse else np.asfortranarray(points)
        for _ in range(self.rounds):
            tree = DecisionTreeRegressor(**settings).fit(matrix, residuals, check_input=False).tree_
            truncations, leaves, start = _truncate_tree(tree), tree.apply(points), len(ensemble)
            # The candidate trees are stored after the members of the ensemble.
            for i, (values, node_count) in enumerate(truncations, start):
                complexity = np.sqrt((4 * node_count + 2) * np.log2(points.shape[1] + 2) * np.log(len(y) + 1) / len(y))
                outputs[i], penalties[i] = values[leaves], self.lam * complexity + self.beta
                norms[i] = np.mean(outputs[i] ** 2) + 1e-300
            if not (end := start + len(truncations)):
                break
            correlations = outputs[:end] @ residuals / len(y)
            index, step = _select_coordinate(correlations, norms[:end], weights[:end], penalties[:end])
            if index >= start:
                ensemble.append((tree, truncations[index - start][0]))
                outputs[start], penalties[start], norms[start] = outputs[index], penalties[index], norms[index]
                index = start
            weights[index] += self.learning_rate * step
            residuals = residuals - self.learning_rate * step * outputs[index]
        self.trees_ = [(tree, values * weight) for (tree, values), weight in zip(ensemble, weights) if weight]
        return self

    def predict(self, x: FloatArray) -> FloatArray:
        points = np.ascontiguousarray(x, dtype=np.float32)
        total = sum((values[tree.apply(points)] for tree, values in self.trees_), np.zeros(len(points)))
        return self.mean_ + self.scale_ * total
