"""Labeling measured and synthetic glasses with the teacher, a weighted mean of a Gaussian process and networks."""

from typing import NamedTuple

import numpy as np

from symglass.core.arrays import FloatArray, IntArray
from symglass.data.dataset import Dataset
from symglass.data.sampling import sample_doped, sample_enriched, sample_interpolated
from symglass.data.splits import rank_groups_by_content
from symglass.equation.glasses import Glasses
from symglass.regression.prior import compute_group_weights
from symglass.search.sparse_gates.encoding import create_encoder
from symglass.search.sparse_gates.networks import WEIGHT_DECAY, fit_networks
from symglass.search.sparse_gates.process import NOISE_VARIANCE, Observations, Validation, fit_process
from symglass.search.sparse_gates.terms import TermBasis

DOPED_GLASS_COUNT, TWICE_DOPED_GLASS_COUNT, BLENDED_GLASS_COUNT = 1_800, 2_800, 2_800
ENRICHED_GLASS_COUNT = 800  # far from the data, where they keep a formula as bounded as the teacher
MAX_MEASURED_GLASSES = 12_000  # for Gauss–Newton; more labels barely change a few hundred coefficients
# The synthetic glasses weigh as much as this many measured ones, within limits on their ratio to the measured total.
SYNTHETIC_ROW_WEIGHT, SYNTHETIC_RATIO_LIMITS = 10_000, (0.3, 3.0)
NETWORK_WEIGHT = 0.4
UNGROUPED_REGULARIZATION_FACTOR = 0.25
RESIDUAL_WEIGHT = 0.5  # the fraction of the teacher's residual that a measured glass's label keeps
INTERCEPT_WEIGHT = 0.5  # the fraction of a publication's intercept that is subtracted from the networks' targets


class TrainingRows(NamedTuple):
    glasses: Glasses
    y: FloatArray  # standardized
    precisions: FloatArray  # the inverse variance of each row, with a mean of 1
    group_ids: IntArray

    @staticmethod
    def from_dataset(dataset: Dataset, y_mean: float, y_std: float) -> TrainingRows:
        precisions, y = np.ones(len(dataset)) if dataset.sigma is None else dataset.sigma**-2, dataset.y - y_mean
        return TrainingRows(dataset.glasses, y / y_std, precisions / precisions.mean(), rank_groups_by_content(dataset))

    @property
    def regularization_factor(self) -> float:
        """Without publications, a held-out glass has close neighbors among the training rows, which needs less."""
        return 1.0 if self.group_ids.max() + 1 < self.glasses.count_compositions() else UNGROUPED_REGULARIZATION_FACTOR


class LabeledGlasses(NamedTuple):
    glasses: Glasses
    y: FloatArray
    weights: FloatArray

    def subsample_measured_rows(self, measured_count: int) -> LabeledGlasses:
        """Keep a sample of the first `measured_count` rows, with the same total weight."""
        kept_indices = np.sort(np.random.default_rng(0).permutation(measured_count)[:MAX_MEASURED_GLASSES])
        indices, weights = np.r_[kept_indices, measured_count : len(self.y)], self.weights.copy()
        weights[:measured_count] *= weights[:measured_count].sum() / weights[kept_indices].sum()
        return LabeledGlasses(self.glasses.take_rows(indices), self.y[indices], weights[indices])


def _sample_glasses(rows: TrainingRows) -> Glasses:
    """Sample near, between and beyond the measured glasses. A publication of n rows is drawn in proportion to √n."""
    rng, weights = np.random.default_rng(0), np.bincount(rows.group_ids)[rows.group_ids] ** -0.5
    hosts = rows.glasses.take_rows(rng.choice(len(weights), 3 * DOPED_GLASS_COUNT, p=weights / weights.sum()))
    doped_glasses = sample_doped(hosts, len(hosts), rng)
    parts = [doped_glasses.take_rows(np.arange(DOPED_GLASS_COUNT))]
    parts += [sample_doped(doped_glasses, TWICE_DOPED_GLASS_COUNT, rng)]
    parts += [sample_interpolated(doped_glasses, BLENDED_GLASS_COUNT, rng)]
    return Glasses.concatenate([*parts, sample_enriched(doped_glasses, ENRICHED_GLASS_COUNT, rng)])


def label_glasses(rows: TrainingRows, basis: TermBasis, network_count: int) -> tuple[LabeledGlasses, Validation]:
    """Return the measured glasses followed by synthetic ones, and the process's cross-validation."""
    glasses, row_count = Glasses.concatenate([rows.glasses, _sample_glasses(rows)]), len(rows.y)
    x, weights = create_encoder(rows.glasses, basis)(glasses), compute_group_weights(rows.group_ids) * rows.precisions
    factor = rows.regularization_factor
    process = fit_process(x[:row_count], Observations(rows.y, rows.precisions, rows.group_ids), factor * NOISE_VARIANCE)
    labels = process.predict_values(x)
    if network_count:
        targets, target_weights = rows.y - INTERCEPT_WEIGHT * process.intercepts, weights * process.robust_weights
        networks = fit_networks(x[:row_count], targets, target_weights, network_count, factor * WEIGHT_DECAY)
        labels += NETWORK_WEIGHT * (networks.predict_values(x) - labels)
    labels[:row_count] += RESIDUAL_WEIGHT * process.robust_weights * (rows.y - process.intercepts - labels[:row_count])
    synthetic_count = len(x) - row_count
    ratio = np.clip(factor * SYNTHETIC_ROW_WEIGHT / row_count, *SYNTHETIC_RATIO_LIMITS)
    weights = np.r_[weights, np.full(synthetic_count, ratio * weights.sum() / synthetic_count)]
    return LabeledGlasses(glasses, labels, weights), process.validation
