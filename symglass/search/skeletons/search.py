"""A best-first search over skeletons, which expands those that the fewest others dominate in cost and loss."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from symglass.core.arrays import FloatArray, IntArray
from symglass.expression.tree import Expr
from symglass.kernels.program import DesignMatrix
from symglass.regression.complexity import EXACT_FIT_TOLERANCE
from symglass.regression.model import Model
from symglass.search.skeletons.batch import Batch, Sample, Trees
from symglass.search.skeletons.conversion import convert_skeleton
from symglass.search.skeletons.neighbors import Neighborhood
from symglass.search.skeletons.skeleton import AFFINE, EXP, LOG, Node, make_node

MAX_WEIGHTS, MAX_COST = 9, 64
MAX_VISITS = 2  # more than 1, because the result of a fit depends on the parent's weights
SKELETONS_PER_STEP = 400
START_COUNT = 3
SHARE_PROBABILITY = 0.7
PEAK_AMPLITUDE_FACTOR = 10.0
INITIAL_DAMPING, FINAL_DAMPING = 1e-4, 1e-9
# The iteration count of each stage on the subsample, and the fraction of its fits that continue.
STAGES = ((4, 0.25), (8, 0.25), (20, 0.35))
MIN_CONTINUED_FITS = 24
FINAL_ITERATIONS = 5
COST_SCALE = 15.0  # this much more cost divides a skeleton's priority by e
COST_PENALTY = 0.6  # in nats per unit of cost
STEPS_AFTER_EXACT_FIT = 4
WORK_PER_SKELETON = 1e5  # in the unit of `SolverResult.work`

# Returns the refitted model and its loss, which is infinite if the model violates a constraint.
type Refit = Callable[[Model], tuple[Model, float]]


@dataclass
class Fit:
    root: Node
    weights: FloatArray
    score: float  # the log error on all rows, plus a penalty for the cost
    is_exact: bool = False
    is_expanded: bool = False


def _sort_by_dominance(costs: IntArray, scores: FloatArray) -> IntArray:
    """Return the indices in order of the log count of the fits that dominate each, plus a multiple of its cost."""
    order, counts = np.argsort(scores, kind="stable"), np.empty(len(costs))
    cumulative_counts = np.cumsum(costs[order, None] <= np.arange(costs.max() + 1), axis=0)
    counts[order] = cumulative_counts[np.arange(len(costs)), costs[order]]
    return np.lexsort((np.log(counts) + costs / COST_SCALE, ~np.isfinite(scores)))


def _select_fits(ids: IntArray, costs: IntArray, scores: FloatArray, fraction: float) -> IntArray:
    """Return the indices of the best `fraction` of the fits, with at most one for each of `ids`."""
    order = np.lexsort((scores, ids))
    indices = order[np.unique(ids[order], return_index=True)[1]]
    count = max(int(fraction * len(ids)), MIN_CONTINUED_FITS)
    return indices[_sort_by_dominance(costs[indices], scores[indices])[:count]]


def _draw_subsample(rows: Sample, row_count: int) -> Sample:
    """Take rows at evenly spaced ranks of y. Weight small values more, so that a few rows do not decide a fit."""
    ranks = np.linspace(0, len(rows.y) - 1, min(row_count, len(rows.y))).astype(np.int64)
    sample = rows.take_rows(np.argsort(rows.y, kind="stable")[ranks])
    magnitudes = np.abs(sample.y) / (np.abs(rows.y).mean() or 1.0)
    return sample._replace(row_weights=sample.row_weights / np.sqrt(0.1 + magnitudes))


class SkeletonSearch:
    def __init__(self, leaves: Sequence[Expr], matrix: DesignMatrix, max_weights: int, refit: Refit, seed: int) -> None:
        """`matrix.columns` has the values of `leaves`, none of which may be 0 in all rows."""
        self.leaves, self.refit, self.rng = leaves, refit, np.random.default_rng(seed)
        self.max_weights, x = min(max_weights, MAX_WEIGHTS), matrix.columns
        magnitudes = [np.median(np.abs(values[values != 0])) for values in x]
        self.references = np.copysign(magnitudes, np.median(x, axis=1))
        ratios = x / self.references[:, None]
        logs = np.log(np.maximum(np.abs(ratios), 1e-100))
        row_weights = matrix.inverse_sigma * np.sqrt(matrix.sample_weight)
        self.rows = Sample(logs, np.where(ratios < 0, -1.0, 1.0), matrix.y, row_weights)
        self.subsample = _draw_subsample(self.rows, min(16 * (1 + len(leaves)), 64))
        self.neighborhood = Neighborhood(x.min(axis=1).tolist())
        self.fits: dict[str, Fit] = {}
        self.visit_counts: dict[str, int] = {}
        self.exact_fit_loss, self.exact_cost = EXACT_FIT_TOLERANCE * matrix.y.std(), np.inf
        self.work, self.evaluation_count, self.remaining_steps = 0.0, 0, np.inf

    @property
    def has_exact_fit(self) -> bool:
        return self.exact_cost < np.inf

    def _sort_fits(self) -> list[Fit]:
        """The cheapest exact fits come first, because their neighbors include their simplifications."""
        fits = list(self.fits.values())
        costs, scores = np.array([fit.root.cost for fit in fits]), np.array([fit.score for fit in fits])
        fits = [fits[index] for index in _sort_by_dominance(costs, scores)] if fits else []
        return sorted(fits, key=lambda fit: not (fit.is_exact and fit.root.cost <= self.exact_cost))

    def _collect_skeletons(self) -> list[Node]:
        if not self.evaluation_count:
            return [make_node(AFFINE, [term]) for term in self.neighborhood.new_terms]
        roots: dict[str, Node] = {}
        max_cost = min(MAX_COST, self.exact_cost + 1)
        for fit in (fit for fit in self._sort_fits() if not fit.is_expanded):
            fit.is_expanded = True
            for root in self.neighborhood.generate_neighbors(fit.root):
                visit_count = self.visit_counts.get(root.key, 0)
                is_new = root.key not in roots and (visit_count < MAX_VISITS or fit.is_exact)
                is_small = root.cost <= max_cost and root.weight_count <= self.max_weights
                if is_new and is_small and self.neighborhood.is_valid(root):
                    roots[root.key], self.visit_counts[root.key] = root, visit_count + 1
            if len(roots) >= SKELETONS_PER_STEP:
                break
        return list(roots.values())

    def _create_batch(self, trees: Trees) -> Batch:
        """Draw the new weights of START_COUNT consecutive copies of each tree.

        The first copy stays near the parent, and the last inherits nothing.
        """
        shape, starts = trees.kinds.shape, np.arange(len(trees.kinds))[:, None] % START_COUNT
        new_mask = np.isnan(trees.amplitudes) | (starts == START_COUNT - 1)
        draws = self.rng.choice([-1, 1], shape) * np.exp(self.rng.normal(-0.5, 0.8, shape)) * np.where(starts, 1, 0.2)
        parent_index = np.arange(shape[0])[:, None], np.maximum(trees.parents, 0)
        term_mask = new_mask & (starts > 0) & (trees.kinds == EXP) & (trees.kinds[parent_index] == LOG)
        # A squared sum may have its zero among the data, which takes a large amplitude.
        peak_mask = term_mask & (trees.exponents[parent_index] == 2) & (starts == 1)
        draws[peak_mask] *= PEAK_AMPLITUDE_FACTOR
        # An amplitude would scale a steep term of a sum to a negligible one, so its share is drawn instead.
        share_mask = term_mask & ~peak_mask & (self.rng.random(shape) < SHARE_PROBABILITY)
        shares = np.where(share_mask, self.rng.uniform(0.1, 1.2, shape), np.nan)
        batch = Batch(trees, self.subsample)
        batch.initialize_weights(np.where(new_mask, draws, trees.amplitudes), shares)
        return batch

    def _fit_batch(self, batch: Batch, costs: IntArray, damping: FloatArray, iteration_count: int) -> FloatArray:
        """Return the scores of the trees."""
        errors = np.sqrt(batch.minimize_losses(damping, iteration_count))
        self.work += (iteration_count + 2) * (3e5 + 20.0 * batch.size * (len(batch.sample.y) + 20))
        return np.log(np.maximum(errors, self.exact_fit_loss)) + COST_PENALTY * costs / len(self.rows.y)

    def _fit_skeletons(self, roots: list[Node]) -> list[Fit]:
        """Fit `roots` by successive halving on the subsample, and the best of them on all rows."""
        ids, costs = np.repeat(np.arange(len(roots)), START_COUNT), np.array([root.cost for root in roots])
        batch, damping = self._create_batch(Trees.from_roots(roots).take_trees(ids)), np.full(len(ids), INITIAL_DAMPING)
        for stage, (iteration_count, fraction) in enumerate(STAGES, 1):
            scores = self._fit_batch(batch, costs[ids], damping, iteration_count)
            indices = _select_fits(ids, costs[ids], scores, fraction)
            batch = batch.take_trees(indices, self.subsample if stage < len(STAGES) else self.rows)
            ids, damping = ids[indices], damping[indices]
        # The rejected steps of a converged fit have raised its damping, which would prevent it from moving.
        damping = np.minimum(damping, FINAL_DAMPING)
        scores = self._fit_batch(batch, costs[ids], damping, FINAL_ITERATIONS)
        batch.solve_linear_weights()
        amplitudes = batch.take_trees(np.arange(len(ids)), self.subsample).compute_amplitudes().tolist()
        fitted_roots = [roots[index].with_amplitudes(iter(row)) for index, row in zip(ids, amplitudes)]
        return [fit for fit in map(Fit, fitted_roots, batch.get_weights(), scores) if fit.score < np.inf]

    def _refit_model(self, fit: Fit) -> tuple[Model, float]:
        return self.refit(convert_skeleton(fit.root, fit.weights, self.leaves, self.references))

    def _add_fit(self, fit: Fit) -> None:
        previous_fit, cost = self.fits.get(fit.root.key), fit.root.cost
        if previous_fit and (previous_fit.is_exact or previous_fit.score < fit.score + 0.01):
            return
        self.fits[fit.root.key] = fit
        if fit.score <= np.log(2 * self.exact_fit_loss) + COST_PENALTY * cost / len(self.rows.y):
            # A skeleton can be exact as a limit, in which the constants of its formula overflow or cancel.
            fit.is_exact = bool(self._refit_model(fit)[1] <= self.exact_fit_loss)
        if fit.is_exact and cost < self.exact_cost:
            self.exact_cost, self.remaining_steps = cost, STEPS_AFTER_EXACT_FIT

    @np.errstate(all="ignore")
    def run_step(self) -> None:
        roots = self._collect_skeletons()
        self.remaining_steps = self.remaining_steps - 1 if roots else 0
        self.evaluation_count += len(roots)
        self.work += WORK_PER_SKELETON * len(roots)
        for fit in self._fit_skeletons(roots) if roots else ():
            self._add_fit(fit)

    @np.errstate(all="ignore")
    def build_models(self, count: int) -> list[Model]:
        """Return up to `count` valid models, taken in turn by priority and by score."""
        fits = self._sort_fits()
        pairs = zip(fits[: 4 * count], sorted(fits, key=lambda fit: fit.score))
        results = map(self._refit_model, {fit.root.key: fit for pair in pairs for fit in pair}.values())
        return list(islice((model for model, loss in results if loss < np.inf), count))
