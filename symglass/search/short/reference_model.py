"""The reference model of the short search: a robust, low-rank Gaussian process.

Forms that agree on the data diverge just outside it. The process is smooth there, so its predictions for synthetic
compositions separate them. Its cost is linear in the row count.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.spatial.distance import cdist

from symglass.core.arrays import FloatArray, IntArray
from symglass.expression.tree import LeafType
from symglass.regression.gaussian_process import compute_matern_covariance
from symglass.search.short.terms import Term, TermKind

BASIS_SIZE = 60
LENGTH_SCALES = (1.0, 3.0)  # relative to the RMS distance of the glasses from their mean
# The prior variances of the constant, linear, Matérn, term and structural kernels, relative to the target's.
PRIOR_VARIANCES = np.array([10, 3, 0.01, 0.5, 0.2, 0.05])
PRIOR_DEGREES_OF_FREEDOM = 3.0
INTERCEPT_VARIANCE = 1.0  # of a group, relative to the noise variance
OUTLIER_THRESHOLD = 4.0  # the multiple of the median absolute residual at which a row's weight is halved
REWEIGHTING_COUNT, EVIDENCE_ITERATIONS = 3, 5


class ReferenceFit(NamedTuple):
    predictions: FloatArray  # for the measured glasses, followed by the synthetic ones
    leave_one_out_residuals: FloatArray
    variances: FloatArray  # of the synthetic glasses' predictions


def _build_matern_bases(x: FloatArray, row_count: int) -> list[FloatArray]:
    """Return a Nyström basis for each length scale, with inducing points from farthest-point sampling."""
    distances, indices = [cdist(x[:1], x)[0]], [0]
    minima = distances[0][:row_count]
    while len(indices) < BASIS_SIZE and minima.max() > 1e-6:
        indices.append(int(minima.argmax()))
        distances.append(cdist(x[indices[-1:]], x)[0])
        minima = np.minimum(minima, distances[-1][:row_count])
    bases = []
    for scale in LENGTH_SCALES:
        kernel = compute_matern_covariance(np.array(distances) / scale)
        factor = np.linalg.cholesky(kernel[:, indices] + 1e-7 * np.eye(len(indices)))
        bases.append(linalg.solve_triangular(factor, kernel, lower=True).T)
    return bases


def _build_bases(terms: list[Term], values: FloatArray, row_count: int) -> list[FloatArray]:
    """Return one basis per element of `PRIOR_VARIANCES`."""
    # The scales include the synthetic glasses, or a term that few measured glasses have would be huge beyond them.
    deviations = values.std(axis=0)
    scores = (values - values[:row_count].mean(axis=0)) / np.where(deviations > 0, deviations, np.inf)
    kinds = np.array([term.kind for term in terms])
    # The square root gives a component with a small variance some influence, but less than one with a large variance.
    is_fraction = np.array([term.expr.op == LeafType.FRACTION for term in terms])
    is_input = np.array([term.expr.op == LeafType.COLUMN for term in terms])
    x = (scores * np.sqrt(np.where(is_input, deviations[is_fraction].max(), deviations)))[:, is_fraction | is_input]
    x /= np.sqrt((x[:row_count] ** 2).sum(axis=1).mean()) or 1
    weights = np.exp(-0.5 * np.array([term.cost for term in terms]))
    term_basis = scores * np.sqrt(weights / weights.sum())
    axes = np.linalg.eigh(term_basis[:row_count].T @ term_basis[:row_count])[1][:, -min(BASIS_SIZE, row_count - 1) :]
    structural_mask = kinds == TermKind.STRUCTURAL
    structural_basis = scores[:, structural_mask] / np.sqrt(structural_mask.sum() or 1)
    return [np.ones((len(x), 1)), x, *_build_matern_bases(x, row_count), term_basis @ axes, structural_basis]


def _whiten_rows(values: FloatArray, weights: FloatArray, group_ids: IntArray) -> FloatArray:
    """Remove the correlation that a random intercept causes between rows of one group, and apply `weights`."""
    if group_ids.max() + 1 < len(group_ids):
        totals = np.bincount(group_ids, weights)
        factors = (1 - 1 / np.sqrt(1 + INTERCEPT_VARIANCE * totals)) / totals
        sums = sparse.csr_array((weights, (group_ids, np.arange(len(weights))))) @ values
        values = values - (factors[:, None] * sums)[group_ids]
    return values * np.sqrt(weights)[:, None]


def fit_reference_model(
    terms: list[Term], values: FloatArray, y: FloatArray, inverse_sigma: FloatArray, group_ids: IntArray
) -> ReferenceFit:
    """Fit `y` at the first rows of `values`, which is [glass, term]. Kernel variances follow MacKay's updates."""
    bases, y_median, y_scale = _build_bases(terms, values, len(y)), np.median(y), y.std() or 1.0
    basis, kernel_ids = np.hstack(bases), np.repeat(np.arange(len(bases)), [basis.shape[1] for basis in bases])
    y, weights, noise_variance = (y - y_median) / y_scale, inverse_sigma**2, 0.05
    variances = PRIOR_VARIANCES
    for _ in range(REWEIGHTING_COUNT):
        rows = _whiten_rows(np.column_stack([basis[: len(y)], y]), weights, group_ids)
        x, moments = rows[:, :-1], rows.T @ rows
        for _ in range(EVIDENCE_ITERATIONS):
            ridge_weights = noise_variance / variances[kernel_ids]
            inverse = np.linalg.inv(moments[:-1, :-1] + np.diag(ridge_weights))
            coefficients = inverse @ moments[-1, :-1]
            counts = np.bincount(kernel_ids, 1 - inverse.diagonal() * ridge_weights, len(bases))
            squares = np.bincount(kernel_ids, coefficients**2, len(bases))
            variances = (squares + PRIOR_DEGREES_OF_FREEDOM * PRIOR_VARIANCES) / (counts + PRIOR_DEGREES_OF_FREEDOM)
            noise_variance = max(((rows[:, -1] - x @ coefficients) ** 2).sum() / max(len(y) - counts.sum(), 1), 1e-8)
        predictions, leverages = basis @ coefficients, ((x @ inverse) * x).sum(axis=1)
        residuals = (y - predictions[: len(y)]) / np.maximum(1 - leverages, 0.02)
        weights = compute_outlier_weights(residuals * inverse_sigma) * inverse_sigma**2
    synthetic_basis = basis[len(y) :]
    label_variances = noise_variance * y_scale**2 * ((synthetic_basis @ inverse) * synthetic_basis).sum(axis=1)
    return ReferenceFit(y_median + y_scale * predictions, y_scale * residuals, label_variances)


def compute_outlier_weights(residuals: FloatArray) -> FloatArray:
    return 1 / (1 + (residuals / (OUTLIER_THRESHOLD * np.median(np.abs(residuals)) + 1e-300)) ** 2)
