"""The two models that gated equations are distilled from, as baselines on the same chemical features."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from symglass.chemistry.descriptors import known_tables
from symglass.core.arrays import FloatArray, IntArray
from symglass.equation.glasses import Glasses
from symglass.equation.scope import Scope
from symglass.regression.prior import compute_group_weights
from symglass.search.sparse_gates.adam import SingleArray
from symglass.search.sparse_gates.encoding import Encoder, create_encoder
from symglass.search.sparse_gates.networks import WEIGHT_DECAY, fit_networks
from symglass.search.sparse_gates.process import NOISE_VARIANCE, Observations, fit_process
from symglass.search.sparse_gates.terms import TermBasis, complete_descriptors


def create_descriptor_encoder(glasses: Glasses) -> Encoder:
    """Return the teacher's encoder for `glasses`. Like the other baselines', it ignores any other component."""
    components = glasses.components
    descriptors = complete_descriptors(Scope(tables=known_tables(components)), components) if components else {}
    encode_features = create_encoder(glasses, TermBasis.from_glasses(glasses, descriptors))

    def encode_aligned_features(rows: Glasses) -> SingleArray:
        fractions = np.array([rows.get_fraction(name) for name in components]).reshape(len(components), len(rows)).T
        columns = {name: rows.columns[name] for name in glasses.columns}
        return encode_features(replace(rows, components=components, fractions=fractions, columns=columns))

    return encode_aligned_features


@dataclass(eq=False, repr=False)
class ProcessRegressor(RegressorMixin, BaseEstimator):
    noise_variance: float = NOISE_VARIANCE

    def fit(self, x: SingleArray, y: FloatArray, group_ids: IntArray) -> Self:
        observations = Observations(y, np.ones(len(y)), np.unique(group_ids, return_inverse=True)[1])
        self.process_ = fit_process(x, observations, self.noise_variance)
        return self

    def predict(self, x: SingleArray) -> FloatArray:
        return self.process_.predict_values(x)


@dataclass(eq=False, repr=False)
class NetworkEnsembleRegressor(RegressorMixin, BaseEstimator):
    network_count: int = 3
    weight_decay: float = WEIGHT_DECAY
    random_state: int = 0

    def fit(self, x: SingleArray, y: FloatArray, group_ids: IntArray) -> Self:
        weights = compute_group_weights(group_ids)
        self.ensemble_ = fit_networks(x, y, weights, self.network_count, self.weight_decay, self.random_state)
        return self

    def predict(self, x: SingleArray) -> FloatArray:
        return self.ensemble_.predict_values(x)
