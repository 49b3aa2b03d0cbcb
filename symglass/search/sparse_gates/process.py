"""A sparse Gaussian process with a learned metric and an intercept per publication, and its cross-validation."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from symglass.core.arrays import FloatArray, IntArray
from symglass.data.splits import split_into_folds
from symglass.search.sparse_gates.adam import SingleArray

# Variances are relative: the noise's to the signal's, and a publication's intercept's to the noise's.
LENGTH_SCALE, NOISE_VARIANCE, INTERCEPT_VARIANCE = 2.5, 0.014, 0.5
INDUCING_POINT_COUNT = 1_000
PILOT_POINT_COUNT = 400  # of the preliminary fit, which gives the metric and the outlier weights
METRIC_WEIGHT = 0.6  # of the learned metric, against the Euclidean one
MAX_GRADIENT_ROWS = 2_000
OUTLIER_THRESHOLD = 4.0  # in median absolute residuals
FOLD_COUNT = 5
VALIDATION_ERROR_FACTOR = 1.1  # the folds share the metric and the outlier weights, so their errors are too small
BLOCK_ROW_COUNT = 1_024  # bounds the memory of a kernel matrix


class Observations(NamedTuple):
    y: FloatArray  # standardized
    precisions: FloatArray  # the inverse variance of each row, with a mean of 1
    group_ids: IntArray


class Validation(NamedTuple):
    means: FloatArray  # the process's value at each training row
    shifts: FloatArray  # its change when the row's fold is left out

    def estimate_predictions(self, predictions: FloatArray, y: FloatArray) -> FloatArray:
        """Approximate the cross-validation of a model that imitates the process, from its training `predictions`.

        Where the model already deviates towards the shifted value, it has not learned that part of the shift.
        """
        overlaps = np.clip(predictions - self.means, self.shifts.clip(max=0), self.shifts.clip(min=0))
        return np.asarray(y + VALIDATION_ERROR_FACTOR * (predictions + self.shifts - overlaps - y))


class ProcessFit(NamedTuple):
    transform: SingleArray  # from the features to the space of `points`, whose distances are the learned metric
    points: SingleArray
    coefficients: FloatArray
    intercepts: FloatArray  # of each row's publication
    robust_weights: FloatArray  # near 0 for an outlier, and at most 1
    validation: Validation

    def predict_values(self, x: SingleArray) -> FloatArray:
        return _compute_means(x @ self.transform, self.points, self.coefficients)


def _select_inducing_points(x: SingleArray, count: int) -> SingleArray:
    """Select rows by farthest-point sampling, so that sparse regions of the composition space are covered."""
    if len(x) <= count:
        return x
    candidates = x[:: max(1, len(x) // (4 * count))]
    squared_norms, distances, indices = np.sum(candidates**2, axis=1), np.full(len(candidates), np.inf), [0]
    while len(indices) < count:
        last = indices[-1]
        distances = np.minimum(distances, squared_norms + squared_norms[last] - candidates @ (2 * candidates[last]))
        indices.append(int(distances.argmax()))
    return candidates[indices]


def _compute_distances(x: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the kernel's argument as [row, point], in the precision of the arguments."""
    # The operations are in place, because this is much of the cost on a large dataset.
    x, points = (values * (3**0.5 / LENGTH_SCALE) for values in (x, points))
    distances = x @ (-2 * points.T)
    distances += np.sum(x**2, axis=1)[:, None]
    distances += np.sum(points**2, axis=1)
    return np.asarray(np.sqrt(np.abs(distances, out=distances), out=distances))


def _compute_kernel(x: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the Matérn 3/2 covariance as [row, point]."""
    kernel = np.negative(distances := _compute_distances(x, points))
    np.exp(kernel, out=kernel)
    distances += 1
    return np.asarray(np.multiply(kernel, distances, out=kernel))


def _compute_means(x: SingleArray, points: SingleArray, coefficients: FloatArray) -> FloatArray:
    blocks = np.split(x, range(BLOCK_ROW_COUNT, len(x), BLOCK_ROW_COUNT))
    return np.concatenate([_compute_kernel(block, points) @ coefficients for block in blocks])


def _split_by_group(indices: IntArray, group_ids: IntArray) -> Iterator[IntArray]:
    """Partition `indices` into blocks of whole groups, of about `BLOCK_ROW_COUNT` rows."""
    block_ids = (np.cumsum(np.bincount(group_ids[indices])) // BLOCK_ROW_COUNT)[group_ids[indices]]
    return (indices[block_ids == block_id] for block_id in np.unique(block_ids))


def _build_normal_equations(
    x: SingleArray, points: SingleArray, rows: Observations, weights: FloatArray, indices: IntArray
) -> FloatArray:
    """Return the products of the kernel's columns and, last, the target. A Schur complement removes the intercepts."""
    products = np.zeros((len(points) + 1, len(points) + 1))
    for block in _split_by_group(indices, rows.group_ids):
        root_weights, group_ids = np.sqrt(weights[block]), np.unique(rows.group_ids[block], return_inverse=True)[1]
        columns = np.column_stack([_compute_kernel(x[block], points), rows.y[block]]) * root_weights[:, None]
        # Subtracting this share of its weighted sum from each group's rows gives the complement in one product.
        totals = np.bincount(group_ids, weights[block])
        shares = (1 - 1 / np.sqrt(1 + INTERCEPT_VARIANCE * totals)) / totals
        membership = sparse.csr_array((root_weights, (group_ids, np.arange(len(block)))))
        columns -= membership.T @ (shares[:, None] * (membership @ columns))
        products += columns.T @ columns
    return products


def _solve_normal_equations(products: FloatArray, prior: FloatArray) -> FloatArray:
    factor = linalg.cho_factor(products[:-1, :-1] + prior, overwrite_a=True, check_finite=False)
    return np.asarray(linalg.cho_solve(factor, products[:-1, -1], check_finite=False))


def _build_prior(points: SingleArray, noise_variance: float) -> FloatArray:
    return noise_variance * (_compute_kernel(*[points.astype(float)] * 2) + 1e-6 * np.eye(len(points)))


def _learn_transform(x: SingleArray, points: SingleArray, coefficients: FloatArray) -> SingleArray:
    """Stretch the directions in which the process varies, by the mean outer product of its gradients.

    This is one step of a recursive feature machine (Radhakrishnan et al., arXiv:2212.13881). It preserves the total
    variance.
    """
    sample = x[:: 1 + len(x) // MAX_GRADIENT_ROWS]
    slopes = np.exp(-_compute_distances(sample, points)) * coefficients
    gradients = slopes @ points - slopes.sum(axis=1, keepdims=True) * sample
    eigenvalues, eigenvectors = np.linalg.eigh(gradients.T @ gradients)
    variances = (sample @ eigenvectors).var(axis=0)
    stretches = eigenvalues.clip(0) * variances.sum() / (variances @ eigenvalues.clip(0) + 1e-300)
    return np.asarray(eigenvectors * np.sqrt(1 + METRIC_WEIGHT * (stretches - 1)), dtype=np.float32)


def compute_outlier_divisors(residuals: FloatArray, precisions: FloatArray) -> FloatArray:
    """Return what divides each row's weight under the pseudo-Huber loss: 1 for a small residual, and more otherwise."""
    errors = np.abs(residuals) * np.sqrt(precisions)
    return np.asarray(np.hypot(1, errors / (OUTLIER_THRESHOLD * np.median(errors) + 1e-12)))


def _run_pilot_fit(x: SingleArray, rows: Observations, noise_variance: float) -> tuple[SingleArray, FloatArray]:
    """Return `ProcessFit.transform` and `ProcessFit.robust_weights`."""
    points = _select_inducing_points(x, PILOT_POINT_COUNT)
    products = _build_normal_equations(x, points, rows, rows.precisions, np.arange(len(x)))
    coefficients = _solve_normal_equations(products, _build_prior(points, noise_variance))
    robust_weights = 1 / compute_outlier_divisors(rows.y - _compute_means(x, points, coefficients), rows.precisions)
    return _learn_transform(x, points, coefficients), robust_weights


def fit_process(x: SingleArray, rows: Observations, noise_variance: float) -> ProcessFit:
    """Fit the subset-of-regressors approximation. Its equations are a sum over folds, so omitting one costs a solve."""
    transform, robust_weights = _run_pilot_fit(x, rows, noise_variance)
    points, weights = (
        _select_inducing_points(z := x @ transform, INDUCING_POINT_COUNT),
        rows.precisions * robust_weights,
    )
    prior, folds = _build_prior(points, noise_variance), split_into_folds(rows.group_ids, FOLD_COUNT, 0)
    fold_products = [_build_normal_equations(z, points, rows, weights, fold.test) for fold in folds]
    products, (means, validation_means) = np.sum(fold_products, axis=0), np.empty((2, len(x)))
    coefficients = _solve_normal_equations(products, prior)
    for fold, excluded_products in zip(folds, fold_products):
        both_coefficients = np.c_[coefficients, _solve_normal_equations(products - excluded_products, prior)]
        means[fold.test], validation_means[fold.test] = _compute_means(z[fold.test], points, both_coefficients).T
    intercepts = np.bincount(rows.group_ids, weights * (rows.y - means))
    intercepts /= np.bincount(rows.group_ids, weights) + 1 / INTERCEPT_VARIANCE
    validation = Validation(means, validation_means - means)
    return ProcessFit(transform, points, coefficients, intercepts[rows.group_ids], robust_weights, validation)
