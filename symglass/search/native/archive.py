"""The population: the best formula for each node count and each bin of coefficient counts."""

import numpy as np

from symglass.core.arrays import FloatArray
from symglass.regression.complexity import EXACT_FIT_TOLERANCE, compute_complexity_penalty
from symglass.search.native.generation import ArchiveSnapshot, Offspring, ParentPool
from symglass.search.native.genome import Tree
from symglass.search.pareto import select_finalists
from symglass.search.protocol import MAX_COMPACT_COEFFICIENTS

HASH_TABLE_SIZE = 1 << 22
SELECTION_TEMPERATURE = 0.03  # a formula whose log loss exceeds the front's by this is selected 1/e as often
MIN_THINNED_COUNT, SIMILAR_COUNT_TOLERANCE = 200, 0.03


class Archive:
    def __init__(self, max_nodes: int, max_coefficients: int, y: FloatArray, effective_sample_size: float) -> None:
        # Each count up to MAX_COMPACT_COEFFICIENTS has a bin. Above that, the bin edges grow by a factor of 1.2.
        counts = np.arange(max_coefficients + 1)
        log_bins = np.ceil(np.log(np.maximum(counts / MAX_COMPACT_COEFFICIENTS, 1)) / np.log(1.2))
        self.bin_indices = np.minimum(counts, MAX_COMPACT_COEFFICIENTS) + log_bins.astype(np.int64)
        self.losses = np.full((max_nodes + 1, self.bin_indices[-1] + 1), np.inf)
        self.coefficient_counts = np.zeros(self.losses.shape, dtype=np.int64)
        self.trees: dict[tuple[int, int], Tree] = {}
        self.loss_ratios: dict[tuple[int, int], float] = {}  # each loss divided by the training loss
        self.visit_counts = np.zeros(HASH_TABLE_SIZE, dtype=np.uint8)
        self.effective_sample_size, self.exact_fit_loss = effective_sample_size, EXACT_FIT_TOLERANCE * y.std()

    @property
    def has_exact_fit(self) -> bool:
        return bool(self.losses.min() <= self.exact_fit_loss)

    def add_offspring(self, offspring: Offspring) -> None:
        self.visit_counts[offspring.structure_hashes] += 1
        for index, tree in enumerate(np.split(offspring.nodes, offspring.start[1:])[:-1]):
            loss, count = offspring.losses[index], offspring.coefficient_counts[index]
            cell = len(tree), int(self.bin_indices[count])
            if loss < self.losses[cell]:
                self.trees[cell], self.losses[cell], self.coefficient_counts[cell] = tree.copy(), loss, count
                self.loss_ratios[cell] = loss / max(offspring.training_losses[index], 1e-300)

    def take_snapshot(self) -> ArchiveSnapshot:
        front = _accumulate_minimum(self.losses)
        thresholds = np.minimum(0.9999 * self.losses, 1.3 * front)
        min_loss_ratio = max(1.0, float(np.quantile(list(self.loss_ratios.values()), 0.1)))
        return ArchiveSnapshot(self.bin_indices, thresholds, front, min_loss_ratio, self.visit_counts)

    def take_empty_snapshot(self, stop_early: bool) -> ArchiveSnapshot:
        """Accept any valid formula. With `stop_early`, the front is 0, which ends each fit after its first stage."""
        thresholds = np.full(self.losses.shape, np.inf)
        front = np.zeros(self.losses.shape) if stop_early else thresholds
        return ArchiveSnapshot(self.bin_indices, thresholds, front, 1.0, np.zeros(HASH_TABLE_SIZE, dtype=np.uint8))

    def _compute_costs(self) -> FloatArray:
        node_counts = np.arange(len(self.losses))[:, None]
        penalties = compute_complexity_penalty(node_counts, self.coefficient_counts, self.effective_sample_size)
        return np.log(np.maximum(self.losses, self.exact_fit_loss)) + penalties

    def build_parent_pool(self, max_coefficients: int) -> ParentPool:
        """Weight each formula by its proximity to the front and by the rank of its cost."""
        cells = [cell for cell in self.trees if self.coefficient_counts[cell] <= max_coefficients] or list(self.trees)
        costs, indices = self._compute_costs(), tuple(np.transpose(cells))
        ranks = np.argsort(np.argsort(costs[indices], kind="stable"), kind="stable")
        excess_costs = costs[indices] - _accumulate_minimum(costs)[indices]
        weights = (np.exp(-excess_costs / SELECTION_TEMPERATURE) + 0.01) / (ranks + 8)
        trees = [self.trees[cell] for cell in cells]
        return ParentPool(np.concatenate(trees), np.cumsum([0, *map(len, trees)]), np.cumsum(weights))

    def select_trees(self, finalist_count: int, is_thinned: bool) -> list[Tree]:
        """With `is_thinned`, keep only the best of the large finalists that have nearly equal coefficient counts."""
        cells = sorted(self.trees)
        indices = tuple(np.transpose(cells))
        costs = self._compute_costs()[indices]
        counts = self.coefficient_counts[indices]
        finalists = np.array(select_finalists(indices[0], counts, costs, finalist_count))
        if is_thinned:
            counts, costs = counts[finalists], costs[finalists]
            is_similar = np.isclose(counts[:, None], counts, rtol=SIMILAR_COUNT_TOLERANCE)
            is_dominated = (is_similar & (costs < costs[:, None])).any(axis=1)
            finalists = finalists[~is_dominated | (counts < MIN_THINNED_COUNT)]
        return [self.trees[cells[index]] for index in finalists]


def _accumulate_minimum(values: FloatArray) -> FloatArray:
    return np.minimum.accumulate(np.minimum.accumulate(values, axis=0), axis=1)
