"""The final fit of a model to all rows, which fixes its redundant parameters and rounds the others."""

import numpy as np
from scipy import linalg

from symglass.core.arrays import BoolArray, FloatArray
from symglass.core.errors import SymglassError
from symglass.kernels.least_squares import SolverOptions
from symglass.kernels.program import DesignMatrix
from symglass.regression.design_matrix import DesignMatrixBuilder
from symglass.regression.digits import round_significant
from symglass.regression.fitting import compute_loss, predict_model, refit_model
from symglass.regression.model import Model
from symglass.regression.pseudo_labels import PseudoLabeledData
from symglass.regression.standard_errors import Uncertainty, find_redundant_parameters, scale_to_unit_diagonal

MAX_RELATIVE_SHIFT = 0.05  # the RMS change of the predictions that rounding may cause, relative to the RMSE


def _check_loss(loss: float) -> float:
    if not np.isfinite(loss):
        raise SymglassError("The formula is undefined on some of the rows.")
    return loss


def _normalize_redundant_values(
    model: Model, builder: DesignMatrixBuilder, matrix: DesignMatrix, options: SolverOptions, redundant_mask: BoolArray
) -> Model:
    """Set each parameter in `redundant_mask` to 0, 1 or two significant digits, if the free ones can compensate."""
    max_loss = compute_loss(model, builder, matrix, options) * (1 + 1e-5 + 1e-3 * options.is_robust)
    simple_values = () if len(matrix.y) * len(redundant_mask) > 1e6 else (0.0, 1.0)
    for index in np.flatnonzero(redundant_mask):
        for value in (*simple_values, round_significant(model.theta[index], 2)):
            theta = model.theta
            theta[index] = value
            trial_model, result = refit_model(model.with_theta(theta), builder, matrix, options, 200, 1e-9)
            if result.loss <= max_loss + 1e-12 * matrix.y.std():
                model = trial_model
                break
    return model


def refit_on_all_rows(
    model: Model, builder: DesignMatrixBuilder, options: SolverOptions, pseudo_labels: PseudoLabeledData | None
) -> Model:
    if pseudo_labels:
        matrix, options = pseudo_labels.build_matrix(builder), pseudo_labels.adjust_solver_options(options)
    else:
        matrix = builder.build_matrix(by_publication=options.shrinkage > 0)
    should_normalize = builder.policy.normalize_redundant_values or not options.shrinkage
    iterations, tolerance = (200, 1e-6) if should_normalize else (25, 3e-4) if pseudo_labels else (12, 1e-3)
    if should_normalize:
        model, result = refit_model(model, builder, matrix, options, iterations, tolerance)
        _check_loss(result.loss)
    redundant_mask = find_redundant_parameters(
        model.with_free_mask(model.free_mask & ~model.active_bound_mask), builder
    )
    model = model.with_free_mask(model.free_mask & ~redundant_mask)
    if should_normalize:
        model = _normalize_redundant_values(model, builder, matrix, options, redundant_mask)
    # `round_model` skips fixed parameters, so the redundant ones are rounded here.
    rounded_theta = np.where(redundant_mask, [round_significant(value, 3) for value in model.theta], model.theta)
    if should_normalize and np.array_equal(rounded_theta, model.theta):
        return model
    max_loss = 1.02 * _check_loss(compute_loss(model, builder, matrix, options)) + 1e-9 * matrix.y.std()
    final_model, result = refit_model(model.with_theta(rounded_theta), builder, matrix, options, iterations, tolerance)
    if result.loss <= max_loss:
        return final_model
    # Terms nearly cancel, so the free parameters cannot compensate for the rounding.
    return refit_model(model, builder, matrix, options, iterations, tolerance)[0]


def round_sequentially(theta: FloatArray, precision: FloatArray, errors: FloatArray, step_factor: float) -> FloatArray:
    """Round the last of `theta`, move the others to their new optimum, and repeat (Babai's nearest plane)."""
    scaled_precision, scales = scale_to_unit_diagonal(precision)
    cholesky_factor = linalg.cholesky(scaled_precision + 1e-10 * np.eye(len(theta))) * scales
    rounded_theta = theta.copy()
    for i in reversed(range(len(theta))):
        optimum = theta[i] - cholesky_factor[i, i + 1 :] @ (rounded_theta - theta)[i + 1 :] / cholesky_factor[i, i]
        step = step_factor * np.fmin(1 / cholesky_factor[i, i], errors[i] / 2)
        # Round to the power of ten at or below `step`, keeping at least two significant digits.
        digit_count = np.floor(np.log10(abs(optimum) or 1.0)) - np.floor(np.log10(step)) + 1
        rounded_theta[i] = round_significant(optimum, max(2, digit_count))
    return rounded_theta


def round_model(
    model: Model, builder: DesignMatrixBuilder, matrix: DesignMatrix, options: SolverOptions, uncertainty: Uncertainty
) -> Model:
    """Round each free parameter to the digits that the data support, while the others compensate."""
    if not (free_mask := model.free_mask).any():
        return model
    predictions, errors = predict_model(model, builder, matrix), uncertainty.standard_errors[free_mask]
    mse = np.mean(((matrix.y - predictions) * matrix.inverse_sigma) ** 2)
    for extra_digits in range(8):
        theta, step_factor = model.theta, 10.0**-extra_digits
        theta[free_mask] = round_sequentially(theta[free_mask], uncertainty.precision_matrix, errors, step_factor)
        rounded_model = model.with_theta(np.clip(theta, *model.theta_bounds))
        if np.isfinite(compute_loss(rounded_model, builder, matrix, options)):
            shifts = (predict_model(rounded_model, builder, matrix) - predictions) * matrix.inverse_sigma
            if np.mean(shifts**2) <= MAX_RELATIVE_SHIFT**2 * mse + 1e-18 * np.mean(matrix.y**2):
                return rounded_model
    return model
