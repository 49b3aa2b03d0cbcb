"""Standard errors, and the parameters that the formula or the data do not identify."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from symglass.core.arrays import BoolArray, FloatArray, IntArray
from symglass.data.sampling import sample_independent
from symglass.data.splits import get_group_ids
from symglass.kernels.evaluator import compute_leaf_derivatives, evaluate_program, find_fitted_leaves
from symglass.kernels.least_squares import SolverOptions, linearize_loss
from symglass.kernels.loss import estimate_robust_scale
from symglass.kernels.program import DesignMatrix
from symglass.regression.design_matrix import CompiledModel, DesignMatrixBuilder
from symglass.regression.model import Model
from symglass.regression.pseudo_labels import PseudoLabeledData, compute_projection_variances

# In a normal matrix scaled to a unit diagonal, a smaller eigenvalue indicates a redundant parameter.
MIN_EIGENVALUE = 1e-11
MIN_CLUSTERS = 10
MAX_SCALING_ROWS = 500


class Uncertainty(NamedTuple):
    standard_errors: FloatArray  # NaN for a fixed or undetermined parameter
    undetermined_mask: BoolArray
    precision_matrix: FloatArray  # the inverse covariance of the free parameters, assuming independent rows


def _iterate_jacobian_terms(
    compiled_model: CompiledModel, matrix: DesignMatrix
) -> Iterator[tuple[int, sparse.csr_array]]:
    """Yield each fitted leaf's first column in the Jacobian, and its contribution to the columns from there on."""
    program, theta, weightings = compiled_model.program, compiled_model.theta, matrix.weightings
    leaves = find_fitted_leaves(program)
    derivatives = np.empty((len(leaves), len(matrix.y)))
    compute_leaf_derivatives(program, theta, matrix, derivatives)
    for leaf, leaf_derivatives in zip(leaves, derivatives):
        start = weightings.start[program.source[leaf]]
        values = np.repeat(leaf_derivatives, np.diff(start)) * weightings.weight[start[0] : start[-1]]
        keys = weightings.key[start[0] : start[-1]]
        yield (
            program.offset[leaf],
            sparse.csr_array((values, keys, start - start[0]), (len(matrix.y), keys.max(initial=0) + 1)),
        )


def compute_jacobian(compiled_model: CompiledModel, matrix: DesignMatrix) -> sparse.csr_array:
    jacobian = sparse.csr_array((len(matrix.y), len(compiled_model.theta)))
    for offset, term in _iterate_jacobian_terms(compiled_model, matrix):
        jacobian += sparse.csr_array((term.data, offset + term.indices, term.indptr), jacobian.shape)
    return jacobian


def _compute_dense_jacobian(compiled_model: CompiledModel, matrix: DesignMatrix) -> FloatArray:
    """Return the columns of the free parameters, for constants or for glasses that contain every component."""
    jacobian = np.zeros((len(matrix.y), len(compiled_model.theta)), order="F")
    for offset, term in _iterate_jacobian_terms(compiled_model, matrix):
        jacobian[:, offset : offset + term.shape[1]] += term.toarray()
    return jacobian if compiled_model.free_mask.all() else jacobian[:, compiled_model.free_mask]


def _compute_free_jacobian(compiled_model: CompiledModel, matrix: DesignMatrix) -> FloatArray | sparse.csr_array:
    """Return the columns of the free parameters, as a sparse array if most of them are entries of tables."""
    if 2 * len(find_fitted_leaves(compiled_model.program)) > len(compiled_model.theta):
        return _compute_dense_jacobian(compiled_model, matrix)
    return compute_jacobian(compiled_model, matrix)[:, compiled_model.free_mask]


def scale_to_unit_diagonal(matrix: FloatArray) -> tuple[FloatArray, FloatArray]:
    scales = np.sqrt(np.diag(matrix))
    scales = np.where(scales > 0, scales, 1.0)
    return matrix / scales / scales[:, None], scales


def _has_full_rank(scaled_matrix: FloatArray) -> bool:
    """Return whether all eigenvalues exceed `MIN_EIGENVALUE`, in a fraction of the time of an eigendecomposition."""
    try:
        np.linalg.cholesky(scaled_matrix - MIN_EIGENVALUE * np.eye(len(scaled_matrix)))
    except np.linalg.LinAlgError:
        return False
    return True


def _compute_null_space(matrix: FloatArray) -> FloatArray:
    scaled_matrix = scale_to_unit_diagonal(matrix)[0]
    if _has_full_rank(scaled_matrix):
        return np.empty((len(matrix), 0))
    return linalg.eigh(scaled_matrix, subset_by_value=(-np.inf, MIN_EIGENVALUE))[1]


def _compute_pseudoinverse(matrix: FloatArray) -> FloatArray:
    scaled_matrix, scales = scale_to_unit_diagonal(matrix)
    if _has_full_rank(scaled_matrix):
        return np.linalg.inv(scaled_matrix) / scales / scales[:, None]
    eigenvalues, eigenvectors = np.linalg.eigh(scaled_matrix)
    mask = eigenvalues > MIN_EIGENVALUE
    return (eigenvectors[:, mask] / eigenvalues[mask]) @ eigenvectors[:, mask].T / scales / scales[:, None]


def find_redundant_parameters(model: Model, builder: DesignMatrixBuilder) -> BoolArray:
    """Return the mask of the free parameters to fix so that `model` is identifiable, such as c in c + avg(a)."""
    program, theta, free_mask = compiled_model = builder.compile_model(model)
    glasses = sample_independent(builder.dataset.glasses, 200 + 4 * len(theta), np.random.default_rng(0))
    matrix = builder.build_matrix_for(glasses)
    finite_mask = np.isfinite(evaluate_program(program, theta, matrix))
    jacobian = _compute_dense_jacobian(compiled_model, matrix)[finite_mask]
    # Normalize the columns and rows, so that a row near a pole does not dominate.
    magnitudes = np.abs(jacobian)
    jacobian /= np.median(magnitudes[:MAX_SCALING_ROWS], axis=0) + 1e-3 * magnitudes.mean(axis=0) + 1e-300
    jacobian /= np.linalg.norm(jacobian, axis=1, keepdims=True) + 1e-150  # A smaller norm underflows to 0.
    null_space, redundant_mask = _compute_null_space(jacobian.T @ jacobian), np.zeros(len(theta), dtype=bool)
    # Fix constants before table entries, later ones first. Within a table, fix the most common component first.
    priorities = np.concatenate([np.empty(0), *(0.5 ** np.arange(size) / size for size in model.sizes)])
    priorities = (priorities * np.linspace(1, 1.4, len(priorities)))[free_mask]
    for _ in range(null_space.shape[1]):
        norms = np.linalg.norm(null_space, axis=1)
        pivot = np.argmax(np.where(norms > 1e-3 * norms.max(), priorities, -1))
        redundant_mask[np.flatnonzero(free_mask)[pivot]] = True
        null_space = null_space - np.outer(null_space @ null_space[pivot], null_space[pivot]) / norms[pivot] ** 2
    return redundant_mask


def compute_variances(
    jacobian: FloatArray | sparse.csr_array,
    weights: FloatArray,
    residuals: FloatArray,
    inverse: FloatArray,
    noise_variance: float,
    group_ids: IntArray,
) -> FloatArray:
    """Return each parameter's variance, allowing for correlation within groups. `inverse` is the normal matrix's.

    The clustered estimate is too small for a parameter that one group determines, because that group's residuals
    then sum to zero. The estimate that gives every group a random offset is not, so the larger one is returned.
    """
    variances, column_starts = noise_variance * np.diag(inverse), np.arange(len(weights) + 1)
    if (group_count := group_ids.max() + 1) == len(weights):
        return variances

    def sum_squared_influences(row_factors: FloatArray) -> FloatArray:
        influences = sparse.csc_array((row_factors, group_ids, column_starts)) @ jacobian @ inverse
        return np.asarray((influences**2).sum(axis=0))

    # The offsets' variance is the mean product of two residuals of one group. Dividing by the sizes balances groups.
    scores, sizes = weights * residuals, np.bincount(group_ids)
    products, pair_weights = (
        ((np.bincount(group_ids, values) ** 2 - np.bincount(group_ids, values**2)) / sizes).sum()
        for values in (scores, weights)
    )
    correlation = np.clip(products / pair_weights / np.average(residuals**2 + 1e-300, weights=weights), 0, 1)
    offset_variance = correlation * noise_variance / weights.mean()
    variances = (1 - correlation) * variances + offset_variance * sum_squared_influences(weights)
    if group_count < MIN_CLUSTERS:
        return variances
    return np.maximum(variances, sum_squared_influences(scores) * group_count / (group_count - 1))


def estimate_projection_uncertainty(
    model: Model, builder: DesignMatrixBuilder, labels: PseudoLabeledData
) -> Uncertainty:
    """Return the posterior standard deviations of a model that was fitted to `labels`, which has covariances."""
    assert labels.covariances
    compiled_model, covariance = builder.compile_model(model), labels.covariances.posterior
    jacobian = _compute_dense_jacobian(compiled_model, labels.build_matrix(builder))
    errors = np.full(len(model.theta), np.nan)
    errors[compiled_model.free_mask] = np.sqrt(compute_projection_variances(jacobian, covariance))
    # Rounding with this precision keeps the change of the predictions small relative to their own uncertainty.
    precision_matrix = jacobian.T @ jacobian * len(errors) / covariance.trace()
    return Uncertainty(errors, np.zeros(len(errors), bool), precision_matrix)


def estimate_uncertainty(
    model: Model, builder: DesignMatrixBuilder, matrix: DesignMatrix, options: SolverOptions
) -> Uncertainty:
    """Return linearized standard errors: the larger of the classical estimate and one clustered by the rows' groups."""
    program, theta, free_mask = compiled_model = builder.compile_model(model)
    residuals = (matrix.y - evaluate_program(program, theta, matrix)) * matrix.inverse_sigma
    scale = estimate_robust_scale(residuals, matrix.sample_weight, np.inf, 20) if options.is_robust else np.inf
    system = linearize_loss(program, theta, matrix, residuals, scale, options)
    normal_matrix = system.normal_matrix[:-1, :-1][np.ix_(free_mask, free_mask)]
    inverse, jacobian = _compute_pseudoinverse(normal_matrix), _compute_free_jacobian(compiled_model, matrix)
    gram_matrix = jacobian.T @ (jacobian * system.row_weights[:, None])
    null_space = _compute_null_space(gram_matrix if isinstance(gram_matrix, np.ndarray) else gram_matrix.toarray())
    null_space_mask = np.linalg.norm(null_space, axis=1) > 1e-4

    scores = system.row_weights * system.residuals / matrix.inverse_sigma
    degrees_of_freedom = len(residuals) - free_mask.sum() + null_space.shape[1]
    noise_variance = (scores * residuals / matrix.inverse_sigma).sum() / max(degrees_of_freedom, 1)
    noise_variance = max(noise_variance, 1e-20 * np.mean(matrix.y**2), 1e-300)
    group_ids, row_residuals = get_group_ids(builder.dataset), system.residuals / matrix.inverse_sigma
    variances = compute_variances(jacobian, system.row_weights, row_residuals, inverse, noise_variance, group_ids)

    errors, undetermined_mask = np.full(len(theta), np.nan), np.zeros(len(theta), dtype=bool)
    errors[free_mask] = np.where(null_space_mask | (degrees_of_freedom < 1), np.nan, np.sqrt(np.abs(variances)))
    undetermined_mask[free_mask] = null_space_mask
    return Uncertainty(errors, undetermined_mask, normal_matrix / noise_variance)
