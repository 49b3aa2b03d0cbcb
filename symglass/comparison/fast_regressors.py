"""Variants of scikit-learn's regressors that give the same model in less time on large, sparse tables."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.spatial import KDTree
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVR
from sklearn.utils import gen_batches

from symglass.core.arrays import FloatArray

KERNEL_BATCH_ROW_COUNT = 200


@dataclass(eq=False, repr=False)
class NeighborRegressor(RegressorMixin, BaseEstimator):
    """`KNeighborsRegressor` on a k-d tree that splits at midpoints.

    Most fractions are zero, so splits at medians separate nothing, and scikit-learn compares all pairs of glasses.
    """

    n_neighbors: int = 5
    p: int = 1
    weights: str = "distance"

    def fit(self, x: FloatArray, y: FloatArray) -> Self:
        self.tree_, self.y_ = KDTree(x, leafsize=32, balanced_tree=False), y
        return self

    def predict(self, x: FloatArray) -> FloatArray:
        distances, rows = self.tree_.query(x, np.arange(min(self.n_neighbors, len(self.y_))) + 1, p=self.p)
        if self.weights == "uniform":
            return self.y_[rows].mean(axis=1)
        with np.errstate(divide="ignore"):
            weights = np.where(distances[:, :1] == 0, distances == 0, 1 / distances)
        return np.average(self.y_[rows], axis=1, weights=weights)


class BatchSVR(SVR):
    """`SVR` that evaluates its RBF kernel by matrix products, where libsvm takes one pair of glasses at a time."""

    def predict(self, x: FloatArray) -> Any:
        if self.kernel != "rbf" or not len(self.support_):
            return super().predict(x)
        kernels = (
            rbf_kernel(x[rows], self.support_vectors_, self._gamma)
            for rows in gen_batches(len(x), KERNEL_BATCH_ROW_COUNT)
        )
        return np.concatenate([kernel @ self.dual_coef_[0] for kernel in kernels]) + self.intercept_
