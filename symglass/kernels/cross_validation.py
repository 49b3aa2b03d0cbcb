"""Approximate cross-validation inside a search."""

import numpy as np

from symglass.core.arrays import BoolArray, FloatArray, IntArray
from symglass.kernels.compilation import as_runtime_int, internal_kernel
from symglass.kernels.evaluator import compute_residuals, evaluate_program
from symglass.kernels.least_squares import SolverOptions, minimize_loss
from symglass.kernels.loss import estimate_robust_scale
from symglass.kernels.program import DesignMatrix, Program
from symglass.kernels.random_intercepts import compute_grouped_loss

FOLD_ITERATIONS = as_runtime_int(4)
# Widens the quadratic region of the loss, so that large errors on a few held-out rows are not treated as outliers.
VALIDATION_SCALE_FACTOR = 4.0


@internal_kernel
def compute_validation_loss(
    program: Program,
    theta: FloatArray,
    free_mask: BoolArray,
    matrix: DesignMatrix,
    options: SolverOptions,
    fold_ids: IntArray,
    fold_count: int,
) -> tuple[float, float]:
    """Return the out-of-fold loss after short refits, and their work. Rows with fold ID −1 are never held out."""
    residuals, weights, work = np.zeros(len(fold_ids)), np.zeros(len(fold_ids)), 0.0
    # numba does not support `_replace`.
    columns, column_ranges, weightings, y, variance, inverse_sigma, sample_weight, groups = matrix
    training_matrix = DesignMatrix(columns, column_ranges, weightings, y, variance, inverse_sigma, weights, groups)
    for fold_id in range(fold_count):
        for row in range(len(fold_ids)):
            weights[row] = sample_weight[row] * (fold_ids[row] != fold_id)
        fold_theta = theta.copy()
        work += minimize_loss(program, fold_theta, free_mask, training_matrix, options, FOLD_ITERATIONS, 1e-3).work
        fold_residuals = compute_residuals(evaluate_program(program, fold_theta, matrix), matrix)
        for row in range(len(fold_ids)):
            if max(fold_ids[row], 0) == fold_id:
                residuals[row] = fold_residuals[row]
    scale = estimate_robust_scale(residuals, sample_weight, np.inf, as_runtime_int(3))
    return np.sqrt(compute_grouped_loss(residuals, matrix, VALIDATION_SCALE_FACTOR * scale) / len(residuals)), work
