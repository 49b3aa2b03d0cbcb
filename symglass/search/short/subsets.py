"""Best-subset selection by description length: beam search with exchanges, on the Gram matrix."""

from typing import NamedTuple

import numpy as np

from symglass.core.arrays import BoolArray, FloatArray, IntArray

BEAM_WIDTH = 8
EXCHANGE_WIDTH, EXCHANGE_ROUNDS = 2, 4  # how many of the best subsets of a size are improved, and how often
MAX_SIZES_WITHOUT_GAIN = 3
# A column is skipped if the others of its subset explain all but this fraction of its variance.
MIN_TOLERANCE = 1e-4

type Subset = tuple[int, ...]  # column indices, in ascending order


class SubsetProblem(NamedTuple):
    """The cost of a subset is half the logarithm of its weighted mean squared error, plus its columns' penalties."""

    gram: FloatArray  # of the centred columns, scaled to a unit diagonal
    covariances: FloatArray  # of those columns with the target
    variance: float  # of the target
    ridge_weight: float  # the penalty on each squared coefficient
    error_floor: float  # added to the mean squared error, so that round-off compares as equal
    penalties: FloatArray
    conflict_mask: BoolArray  # the pairs of columns that no subset may contain
    node_counts: IntArray
    max_nodes: float  # of the sum of `node_counts`
    max_size: int


def compute_moments(x: FloatArray, y: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray, float]:
    """Return the first three fields of a `SubsetProblem`."""
    values, weights = np.column_stack([x, y]), weights / weights.sum()
    values = (values - weights @ values) * np.sqrt(weights)[:, None]
    values[:, :-1] /= np.linalg.norm(values[:, :-1], axis=0) + 1e-300
    moments = values.T @ values
    return moments[:-1, :-1], moments[-1, :-1], float(moments[-1, -1])


def _extend_subsets(problem: SubsetProblem, subsets: list[Subset], count: int) -> dict[Subset, float]:
    """Return the costs of the `count` best subsets that add one column to each of `subsets`, which have one size."""
    indices = np.array(subsets, np.int64)
    blocks = problem.gram[indices[:, :, None], indices[:, None]] + problem.ridge_weight * np.eye(indices.shape[1])
    inverse_factors = np.linalg.inv(np.linalg.cholesky(blocks))
    x, y = inverse_factors @ problem.gram[indices], inverse_factors @ problem.covariances[indices, None]
    tolerances = problem.gram.diagonal() + problem.ridge_weight - np.einsum("skc,skc->sc", x, x)
    gains = (problem.covariances - (y.mT @ x)[:, 0]) ** 2 / np.maximum(tolerances, MIN_TOLERANCE)
    errors = np.maximum(problem.variance - (y**2).sum(axis=1) - gains, 0) + problem.error_floor
    costs = 0.5 * np.log(errors) + problem.penalties + problem.penalties[indices].sum(axis=1, keepdims=True)
    allowed_mask = tolerances > MIN_TOLERANCE + 2 * problem.ridge_weight
    allowed_mask &= np.isfinite(costs) & ~problem.conflict_mask[indices].any(axis=1)
    allowed_mask &= problem.node_counts + problem.node_counts[indices].sum(axis=1, keepdims=True) <= problem.max_nodes
    np.put_along_axis(allowed_mask, indices, False, axis=1)
    costs[~allowed_mask], rank = np.inf, min(count, costs.shape[1]) - 1
    best_mask = allowed_mask & (costs <= np.partition(costs, rank, axis=1)[:, rank, None])
    pairs = np.argwhere(best_mask)
    children = np.sort(np.column_stack([indices[pairs[:, 0]], pairs[:, 1]]), axis=1)
    return dict(zip(map(tuple, children.tolist()), costs[best_mask].tolist()))


def _exchange_columns(problem: SubsetProblem, costs: dict[Subset, float]) -> None:
    """Add to `costs` the best replacements of one column in each of its best subsets."""
    visited_subsets = set[Subset]()
    for _ in range(EXCHANGE_ROUNDS):
        subsets = [s for s in sorted(costs, key=costs.__getitem__)[:EXCHANGE_WIDTH] if s not in visited_subsets]
        if not subsets:
            break
        visited_subsets.update(subsets)
        parents = dict.fromkeys(s[:index] + s[index + 1 :] for s in subsets for index in range(len(s)))
        costs |= _extend_subsets(problem, list(parents), 2)


def search_subsets(problem: SubsetProblem) -> dict[Subset, float]:
    """Return the costs of the best subsets of each size. All subsets of one and two columns are evaluated."""
    results: dict[Subset, float] = {(): 0.5 * np.log(problem.variance + problem.error_floor)}
    parents, minima = list(results), list(results.values())
    for size in range(1, problem.max_size + 1):
        costs = _extend_subsets(problem, parents, {1: len(problem.penalties), 2: 2}.get(size, BEAM_WIDTH))
        if not costs:
            break
        if size > 2:
            _exchange_columns(problem, costs)
        subsets = sorted(costs, key=costs.__getitem__)
        results |= {subset: costs[subset] for subset in subsets[:BEAM_WIDTH]}
        parents = subsets if size == 1 else subsets[:BEAM_WIDTH]
        minima.append(costs[subsets[0]])
        if size - np.argmin(minima) >= MAX_SIZES_WITHOUT_GAIN:
            break
    return results
