"""The robust, regularized loss of the gated form on labeled glasses, and its minimization."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from symglass.core.arrays import BoolArray, FloatArray, IntArray
from symglass.search.sparse_gates.form import evaluate_form, linearize_form
from symglass.search.sparse_gates.labels import LabeledGlasses
from symglass.search.sparse_gates.terms import TermBasis

HUBER_SCALE = 0.3  # in standard deviations of the target
RIDGE_ROW_WEIGHT, MAX_RIDGE_WEIGHT = 0.16, 4e-5  # the ridge weight is the first over the measured row count
SUM_MEAN_WEIGHT = 0.1  # the penalty on a sum's mean, relative to that on the coefficient of a scaled term
INITIAL_DAMPING, MIN_DAMPING, MAX_SOLVES_PER_ITERATION = 1e-5, 1e-9, 8
TOLERANCE = 1e-3
MAX_DENSE_JACOBIAN_COLUMNS = 200  # above this, the products of the sparse inputs are faster


class GatedFit(NamedTuple):
    theta: FloatArray  # [sum, term], for the scaled terms and the standardized target
    mask: BoolArray  # the coefficients that are not zero
    loss: float = np.inf


def _build_pair_products(inputs: sparse.csr_array) -> sparse.csc_array:
    """Return each row's outer product as [pair of inputs, row]: its upper triangle, with the diagonal halved."""
    row_count, width = inputs.shape
    rows = np.repeat(np.arange(row_count), np.diff(inputs.indptr))
    counts = inputs.indptr[rows + 1] - np.arange(len(rows))
    first = np.repeat(np.arange(len(rows)), counts)
    second = first + np.arange(len(first)) - np.repeat(np.cumsum(counts) - counts, counts)
    values = inputs.data[first] * inputs.data[second] * np.where(first == second, 0.5, 1)
    pair_indices = inputs.indices[first].astype(np.int64) * width + inputs.indices[second]
    return sparse.csc_array((values, (pair_indices, rows[first])), (width**2, row_count))


def solve_positive_definite(matrix: FloatArray, vector: FloatArray) -> FloatArray:
    return np.asarray(linalg.cho_solve(linalg.cho_factor(matrix, check_finite=False), vector, check_finite=False))


class Objective:
    """Coefficients are addressed by their indices into the flattened `GatedFit.theta`."""

    def __init__(self, labels: LabeledGlasses, basis: TermBasis, row_count: int) -> None:
        self._ridge_weight = min(MAX_RIDGE_WEIGHT, RIDGE_ROW_WEIGHT / row_count)
        self.basis, self._y, self._weights = basis, labels.y, labels.weights / labels.weights.sum()
        self._inputs = sparse.csr_array(basis.encode_inputs(labels.glasses))
        self._pair_products = _build_pair_products(self._inputs)
        self._term_values = np.ascontiguousarray((self._inputs @ basis.transform).T)
        # The squared norm of one sum's coefficients. It is the same as if the terms were centered.
        self._metric = np.diag(1.0 * (np.arange(len(basis.terms)) > 0))
        self._metric += SUM_MEAN_WEIGHT * np.outer(basis.means, basis.means)

    def evaluate_sums(self, sums: FloatArray) -> FloatArray:
        return evaluate_form(sums)

    def differentiate_sums(self, sums: FloatArray) -> FloatArray:
        return linearize_form(sums)[1]

    def get_metric(self, indices: IntArray) -> FloatArray:
        """Return the quadratic form of the ridge penalty and of the damping."""
        sum_indices, term_indices = np.divmod(indices, len(self._metric))
        return np.asarray(self._metric[term_indices][:, term_indices] * (sum_indices[:, None] == sum_indices))

    def _compute_sums(self, theta: FloatArray) -> FloatArray:
        return np.ascontiguousarray((self._inputs @ (self.basis.transform @ theta.T)).T)

    def compute_loss(self, theta: FloatArray) -> float:
        residuals = self._y - self.evaluate_sums(self._compute_sums(theta))
        data_loss = 2 * HUBER_SCALE**2 * self._weights @ (np.sqrt(1 + (residuals / HUBER_SCALE) ** 2) - 1)
        return float(data_loss + self._ridge_weight * np.sum(theta * (theta @ self._metric)))

    def _build_full_normal_matrix(self, derivatives: FloatArray) -> FloatArray:
        transform, (first, second) = self.basis.transform, np.triu_indices(len(derivatives))
        products = self._pair_products @ np.ascontiguousarray((derivatives[first] * derivatives[second]).T)
        blocks = transform.T @ np.ascontiguousarray(products.T).reshape(-1, len(transform), len(transform)) @ transform
        matrix = np.empty((len(derivatives), transform.shape[1]) * 2)
        matrix[first, :, second] = matrix[second, :, first] = blocks + blocks.transpose(0, 2, 1)
        return matrix.reshape(len(derivatives) * transform.shape[1], -1)

    def linearize_loss(self, theta: FloatArray, indices: IntArray) -> tuple[FloatArray, FloatArray]:
        """Return the Gauss–Newton matrix and the negative gradient for `indices`, both halved."""
        sums = self._compute_sums(theta)
        residuals = self._y - self.evaluate_sums(sums)
        root_weights = np.sqrt(self._weights / np.sqrt(1 + (residuals / HUBER_SCALE) ** 2))
        derivatives = self.differentiate_sums(sums) * root_weights
        gradient = (derivatives * root_weights * residuals) @ self._inputs @ self.basis.transform
        if len(indices) <= MAX_DENSE_JACOBIAN_COLUMNS:
            jacobian = compute_jacobian(derivatives, self._term_values, indices)
            matrix = jacobian @ jacobian.T
        else:
            matrix = self._build_full_normal_matrix(derivatives)
            matrix = matrix if len(indices) == theta.size else matrix[indices][:, indices]
        gradient -= self._ridge_weight * theta @ self._metric
        return matrix + self._ridge_weight * self.get_metric(indices), gradient.ravel()[indices]

    def minimize_loss(
        self, fit: GatedFit, iterations: int, penalties: FloatArray | float = 0.0, damping: float = INITIAL_DAMPING
    ) -> GatedFit:
        """Run Levenberg–Marquardt on `fit.mask`. `penalties` multiply the squares of the coefficients."""
        indices, theta = np.flatnonzero(fit.mask), fit.theta
        metric, penalties = self.get_metric(indices), np.broadcast_to(penalties, theta.shape)[fit.mask]
        loss = self.compute_loss(theta) + penalties @ theta[fit.mask] ** 2
        for _ in range(iterations):
            (matrix, gradient), previous_loss = self.linearize_loss(theta, indices), loss
            matrix[np.diag_indices_from(matrix)] += penalties
            gradient -= penalties * theta[fit.mask]
            for _ in range(MAX_SOLVES_PER_ITERATION):
                trial_theta = theta.copy()
                trial_theta[fit.mask] += solve_positive_definite(matrix + damping * metric, gradient)
                if (trial_loss := self.compute_loss(trial_theta) + penalties @ trial_theta[fit.mask] ** 2) < loss:
                    theta, loss, damping = trial_theta, trial_loss, max(damping / 4, MIN_DAMPING)
                    break
                damping *= 5
            if loss > (1 - TOLERANCE) * previous_loss:
                break
        return GatedFit(theta, fit.mask, float(loss - penalties @ theta[fit.mask] ** 2))


def compute_jacobian(derivatives: FloatArray, term_values: FloatArray, indices: IntArray) -> FloatArray:
    """Return [coefficient, row], from `derivatives` as [sum, row] and `term_values` as [term, row]."""
    jacobian = np.empty((len(indices), derivatives.shape[1]))
    for row, sum_index, term_index in zip(jacobian, *np.divmod(indices, len(term_values))):
        np.multiply(derivatives[sum_index], term_values[term_index], out=row)
    return jacobian
