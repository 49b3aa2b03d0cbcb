"""Removing the coefficients that the measured rows do not support."""

import numpy as np
from scipy import sparse

from symglass.core.arrays import FloatArray
from symglass.kernels.random_intercepts import INTERCEPT_VARIANCE
from symglass.search.sparse_gates.form import evaluate_form, linearize_form, merge_constant_gates
from symglass.search.sparse_gates.labels import TrainingRows
from symglass.search.sparse_gates.objective import GatedFit, Objective, compute_jacobian
from symglass.search.sparse_gates.process import compute_outlier_divisors
from symglass.search.sparse_gates.subsets import remove_coefficients
from symglass.search.sparse_gates.terms import TermBasis

MIN_T_STATISTIC = 2.0
BATCH_SIZE = 3
# Removals may increase the loss by the residual variance of the measured rows times this over the glass count.
LOSS_INCREASE_FACTOR = 600


class SignificanceTest:
    """Approximates the final equation's standard errors, at a fraction of their cost."""

    def __init__(self, rows: TrainingRows, basis: TermBasis) -> None:
        self._rows, self._term_values = rows, basis.transform.T @ basis.encode_inputs(rows.glasses).T
        self._group_sums = sparse.csr_array((np.ones(len(rows.y)), (rows.group_ids, np.arange(len(rows.y)))))
        group_sizes = np.bincount(rows.group_ids)
        self._mean_factors = (1 - 1 / np.sqrt(1 + INTERCEPT_VARIANCE * group_sizes)) / group_sizes

    def estimate_residual_variance(self, fit: GatedFit) -> float:
        """Return π/2 times the squared mean absolute residual, which outliers affect less than the mean square."""
        return float(np.pi / 2 * np.abs(self._rows.y - evaluate_form(fit.theta @ self._term_values)).mean() ** 2)

    def compute_t_statistics(self, fit: GatedFit) -> FloatArray:
        """Return each coefficient's magnitude over the larger of its classical and its clustered standard error."""
        rows, (values, derivatives) = self._rows, linearize_form(fit.theta @ self._term_values)
        jacobian = compute_jacobian(derivatives, self._term_values, np.flatnonzero(fit.mask))
        columns = np.column_stack([jacobian.T, rows.y - values])
        columns -= (self._mean_factors[:, None] * (self._group_sums @ columns))[rows.group_ids]
        weights = rows.precisions / compute_outlier_divisors(columns[:, -1], rows.precisions)
        columns *= np.sqrt(weights)[:, None]
        inverse = np.linalg.inv((columns.T @ columns)[:-1, :-1] + 1e-9 * np.eye(len(jacobian)))
        influences = (self._group_sums @ (columns * columns[:, -1:]))[:, :-1] @ inverse
        variances = np.maximum(np.sum(influences**2, axis=0), np.diag(inverse) * np.mean(columns[:, -1] ** 2))
        return np.asarray(np.abs(fit.theta[fit.mask]) / np.sqrt(variances + 1e-300))

    def remove_batch(self, objective: Objective, fit: GatedFit) -> GatedFit | None:
        """Remove insignificant coefficients that have little effect on the loss. Return None if there are none."""
        statistics = self.compute_t_statistics(fit)
        factors = np.where(statistics < MIN_T_STATISTIC, statistics, np.inf)
        count = min(BATCH_SIZE, (int(np.isfinite(factors[1:]).sum()) + 1) // 2)
        return remove_coefficients(objective, fit, count, factors) if count else None


def _merge_gates(fit: GatedFit) -> GatedFit:
    theta = merge_constant_gates(fit.theta)
    return GatedFit(theta, theta != 0, fit.loss)


def remove_insignificant_coefficients(objective: Objective, fit: GatedFit, rows: TrainingRows) -> GatedFit:
    """Remove insignificant coefficients in batches, while the loss stays within its limit."""
    test = SignificanceTest(rows, objective.basis)
    max_loss = (
        fit.loss + LOSS_INCREASE_FACTOR * test.estimate_residual_variance(fit) / rows.glasses.count_compositions()
    )
    while (smaller_fit := test.remove_batch(objective, _merge_gates(fit))) and smaller_fit.loss <= max_loss:
        fit = smaller_fit
    return objective.minimize_loss(_merge_gates(fit), 10)
