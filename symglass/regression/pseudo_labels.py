"""Synthetic compositions with predicted labels, which a model is fitted to together with the measured rows."""

from typing import NamedTuple

import numpy as np

from symglass.core.arrays import FloatArray, IntArray
from symglass.equation.glasses import Glasses
from symglass.kernels.least_squares import SolverOptions
from symglass.kernels.program import DesignMatrix
from symglass.regression.design_matrix import DesignMatrixBuilder


class LabelCovariances(NamedTuple):
    prior: FloatArray  # without the measured rows
    posterior: FloatArray


def compute_projection_variances(jacobian: FloatArray, covariance: FloatArray) -> FloatArray:
    """Return the variances of the parameters of a least-squares fit to labels that have `covariance`."""
    scales = np.linalg.norm(jacobian, axis=0) + 1e-300
    projection = np.linalg.pinv(jacobian / scales) / scales[:, None]
    return np.abs((projection @ covariance * projection).sum(axis=1)) + 1e-300


class PseudoLabeledData(NamedTuple):
    glasses: Glasses
    y: FloatArray
    measured_indices: IntArray  # the measured rows that the labels are derived from
    weight: float  # the total weight of `glasses`, relative to that of the measured rows
    huber_scale_factor: float  # multiplies the solver's, because noise-free labels have few outliers
    # Set if `y` is a posterior mean that already contains the measured rows, which a fit then omits.
    covariances: LabelCovariances | None = None

    def build_matrix(self, builder: DesignMatrixBuilder) -> DesignMatrix:
        """Return the measured rows, followed by the synthetic ones."""
        if self.covariances:
            return builder.build_matrix_for(self.glasses, self.y)
        matrix = builder.build_matrix(self.measured_indices, by_publication=True)
        weights = np.full(len(self.y), self.weight * len(matrix.y) / max(len(self.y), 1))
        glasses = Glasses.concatenate([builder.dataset.glasses.take_rows(self.measured_indices), self.glasses])
        return builder.build_matrix_for(glasses, np.r_[matrix.y, self.y])._replace(
            inverse_sigma=np.r_[matrix.inverse_sigma, np.ones(len(self.y))],
            sample_weight=np.r_[matrix.sample_weight, weights],
            groups=matrix.groups,
        )

    def adjust_solver_options(self, options: SolverOptions) -> SolverOptions:
        if self.covariances:
            return options._replace(is_robust=False, shrinkage=0.0)
        return options._replace(huber_scale_factor=self.huber_scale_factor * options.huber_scale_factor)
