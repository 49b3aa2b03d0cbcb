"""The statistics of predictions that are nearly a polynomial of their own linearization.

The linearization t of a prediction in normal variates is itself normal. Where a polynomial p(t) reproduces the
prediction on a few draws, Gauss–Hermite quadrature of p replaces the many draws of Monte Carlo.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from symglass.core.arrays import BoolArray, FloatArray
from symglass.equation.domain import COVERAGE

DEGREE = 4
PILOT_PAIR_COUNT = 48
PILOT_SCALE = 2.0  # in standard deviations, so that the pilot draws reach the poles and kinks in the tails
_MONOTONICITY_GRID = np.linspace(-4, 4, 17)


class Surrogate(NamedTuple):
    coefficients: FloatArray  # [glass, power] of t in units of its SD
    valid_mask: BoolArray

    def evaluate(self, t: FloatArray) -> FloatArray:
        return self.coefficients @ np.vander(t, DEGREE + 1, increasing=True).T

    def compute_statistics(self) -> FloatArray:
        """Return five rows: the mean, the SD, the skewness, and the 5th and 95th percentiles."""
        nodes, weights = hermegauss(2 * DEGREE)  # exact for the third moment
        values, weights = self.evaluate(nodes), weights / weights.sum()
        deviations = values - (mean := values @ weights)[:, None]
        std = np.sqrt(deviations**2 @ weights)
        skewness = np.where(std > 0, (deviations**2 * deviations) @ weights / std**3, 0)
        percentiles = self.evaluate(NormalDist().inv_cdf((1 + COVERAGE) / 2) * np.array([-1, 1]))
        return np.array([mean, std, skewness, *percentiles.T])


def draw_pilot(source_count: int, rng: np.random.Generator) -> FloatArray:
    """Return independent variates as [draw, source], in antithetic pairs."""
    half = rng.standard_normal((PILOT_PAIR_COUNT, source_count))
    return PILOT_SCALE * np.concatenate([half, -half]) / half.std(axis=0)


def fit_surrogate(changes: FloatArray, gradient: FloatArray, pilot: FloatArray, draw_count: int) -> Surrogate:
    """Fit `changes`, the [glass, draw] deviations of the predictions at `pilot` from their nominal values.

    A surrogate is valid if it is monotonic, and its error is below the standard error of `draw_count` draws.
    """
    std = np.linalg.norm(gradient, axis=1)
    rows = np.flatnonzero((std > 0) & np.isfinite(std) & np.isfinite(changes).all(axis=1))
    t, targets = gradient[rows] / std[rows, None] @ pilot.T, changes[rows, :, None]
    basis = np.ones((len(rows), DEGREE + 1, len(pilot)))
    for power in range(DEGREE):
        np.multiply(basis[:, power], t, out=basis[:, power + 1])
    solution = np.linalg.solve(basis @ basis.mT, basis @ targets)
    # The residuals are at least quadratic in the variates, so the pilot's scale magnifies them by its square.
    errors = np.sqrt(np.mean((basis.mT @ solution - targets) ** 2, axis=(1, 2))) / PILOT_SCALE**2
    surrogate = Surrogate(np.zeros((len(changes), DEGREE + 1)), ~changes.any(axis=1))
    surrogate.coefficients[rows] = solution[:, :, 0]
    is_monotonic = (np.diff(surrogate.evaluate(_MONOTONICITY_GRID)[rows]) > 0).all(axis=1)
    surrogate.valid_mask[rows] = is_monotonic & (errors < std[rows] / np.sqrt(draw_count))
    return surrogate
