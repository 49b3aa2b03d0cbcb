"""Choosing a law and the terms of its parameters, on some rows of a dataset."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from symglass.core.arrays import FloatArray, IntArray
from symglass.data.splits import get_group_ids
from symglass.expression.tree import LeafType
from symglass.search.laws.curve_data import CurveData
from symglass.search.laws.forms import LawForm
from symglass.search.laws.objective import SUMS_PER_GATE, CurveRows, LawObjective
from symglass.search.sparse_gates.objective import HUBER_SCALE, GatedFit
from symglass.search.sparse_gates.pruning import apply_l1_penalty, exchange_terms, prune_form
from symglass.search.sparse_gates.search import MAX_SHORT_NUMBERS, NETWORK_COUNT, scale_count
from symglass.search.sparse_gates.subsets import remove_coefficients

MAX_ACCURATE_NUMBERS = 400
MAX_SEARCH_ROWS = 15_000  # the final fit uses all rows
SHORT_GATE_COUNT, ACCURATE_GATE_COUNT, MAX_NARROW_GATE_COUNT = 3, 7, 2
GLASSES_PER_GATE, NUMBERS_PER_GATE = 25, 20
GLASSES_PER_NUMBER = 2
EXCHANGE_ROUND_COUNT = 4
# The scale of the robust loss, in median absolute residuals of the gate-free fit. A compilation has more outliers.
WIDE_LOSS_SCALE, NARROW_LOSS_SCALE = 1.0, 3.0
MIN_RELATIVE_ERROR = 1e-4  # of the target's standard deviation; a smaller error is rounding
MIN_LAW_ERROR = 2e-3  # in the same unit; smaller errors do not distinguish the laws
# Added to the logarithm of the error: Arrhenius has a parameter less, and VFT a closed-form inverse.
LAW_HANDICAPS = {"arrhenius": 0.0, "vft": 0.05, "myega": 0.06}
MIN_CURVATURE, MIN_CONVEX_SHARE = 0.01, 0.6
INITIAL_PENALTY = 2e-4


class LawFit(NamedTuple):
    form: LawForm
    fit: GatedFit
    error_model: FloatArray  # the slope and the intercept of the logarithm of the error scale in the target


def _fit_without_gates(objective: LawObjective, theta: FloatArray) -> GatedFit:
    """Fit the constants, and then all terms. A depends on the composition only if a later step adds a term to it."""
    mask = np.zeros(theta.shape, bool)
    mask[: 3 - objective.form.is_arrhenius, 0] = True
    fit = GatedFit(theta, mask) if theta[:, 1:].any() else objective.minimize_loss(GatedFit(theta, mask), 3)
    mask = mask.copy()
    mask[:2] = True
    return objective.minimize_loss(GatedFit(fit.theta, mask), 30, damping=1e-3)


def _add_gates(objective: LawObjective, fit: GatedFit, gate_count: int) -> GatedFit:
    """Fit gates that start in fixed pseudorandom directions: of the descriptors if there are any."""
    basis, rng = objective.basis, np.random.default_rng(0)
    theta = np.vstack([fit.theta, np.zeros((SUMS_PER_GATE * gate_count, len(basis.terms)))])
    slope_mask = np.arange(len(basis.terms)) > 0
    direction_mask = basis.get_mask(LeafType.AVG) if basis.get_mask(LeafType.AVG).any() else slope_mask
    gates = theta[2::SUMS_PER_GATE][1:]
    gates[:] = rng.normal(size=gates.shape) * direction_mask / np.sqrt(direction_mask.sum())
    gates[:, 0] = rng.normal(0, 0.5, gate_count) - gates @ basis.means
    mask = np.vstack([fit.mask, np.ones((len(theta) - len(fit.mask), len(basis.terms)), bool)])
    return objective.minimize_loss(GatedFit(theta, mask), 20, INITIAL_PENALTY * slope_mask.astype(float), 1e-2)


@dataclass(frozen=True)
class LawSearch:
    data: CurveData
    laws: Sequence[str]
    max_numbers: int | None
    effort: float
    should_stop: Callable[[], bool]
    _labeled_rows: dict[bytes, CurveRows] = field(default_factory=dict)  # by the indices of the measured rows

    def create_objective(self, form: LawForm, indices: IntArray, error_model: FloatArray | None = None) -> LawObjective:
        rows = self.data.get_rows(indices)
        if error_model is not None:
            rows = rows._replace(error_scales=rows.error_scales * np.exp(np.polyval(error_model, rows.labels.y)))
        return LawObjective(form, rows, self.data.basis, rows.labels.glasses.count_compositions())

    def _estimate_error_model(self, rows: CurveRows, residuals: FloatArray) -> FloatArray:
        """An error in temperature is a larger error in the target where the curve is steep, which a series shows."""
        errors, y = np.abs(residuals) / rows.error_scales + MIN_RELATIVE_ERROR, rows.labels.y
        deviations = y - y.mean()
        slope = float(deviations @ np.log(errors + 0.2 * errors.mean()) / (deviations @ deviations + 1e-300))
        slope, factor = (0.0, WIDE_LOSS_SCALE) if self.data.is_wide else (slope, NARROW_LOSS_SCALE)
        return np.array(
            [slope, np.log(factor * np.median(errors / np.exp(slope * deviations)) / HUBER_SCALE) - slope * y.mean()]
        )

    def _fit_law(self, name: str, indices: IntArray) -> tuple[LawFit, FloatArray]:
        """Return the gate-free fit and its residuals."""
        form, theta = self.data.create_form(name, indices)
        objective = self.create_objective(form, indices)
        fit = _fit_without_gates(objective, theta)
        error_model = self._estimate_error_model(objective.rows, objective.compute_residuals(fit.theta))
        objective = self.create_objective(form, indices, error_model)
        fit = objective.minimize_loss(fit, 30)
        return LawFit(form, fit, error_model), objective.compute_residuals(fit.theta)

    def _list_candidate_laws(self, indices: IntArray) -> Sequence[str]:
        """Single curves show whether the law is curved, which errors in the composition would mask in a fit."""
        if len(self.laws) == 1:
            return self.laws
        curvatures = self.data.compute_curvatures(indices)
        signs = np.sign(curvatures[np.abs(curvatures) > MIN_CURVATURE])
        if len(curvatures) and not len(signs):
            return ["arrhenius"]
        is_curved = np.sum(signs > 0) > MIN_CONVEX_SHARE * len(signs) + np.sqrt(len(signs)) / 2
        return [name for name in self.laws if not (is_curved and name == "arrhenius")]

    def _select_law(self, indices: IntArray) -> LawFit:
        results = [self._fit_law(name, indices) for name in self._list_candidate_laws(indices)]
        floor = MIN_LAW_ERROR * self.data.dataset.y[indices].std() + 1e-300
        costs = [np.log(np.abs(residuals).mean() + floor) + LAW_HANDICAPS[fit.form.name] for fit, residuals in results]
        return results[int(np.argmin(costs))][0]

    def create_fit_objective(self, law_fit: LawFit, indices: IntArray) -> LawObjective:
        """In a wide family, the rows are those of a teacher that is fitted to `indices`."""
        form, _, error_model = law_fit
        if not self.data.is_wide:
            return self.create_objective(form, indices, error_model)
        if (key := indices.tobytes()) not in self._labeled_rows:
            self._labeled_rows[key] = self.data.label_rows(indices, scale_count(NETWORK_COUNT, self.effort))
        rows = self._labeled_rows[key]
        rows = rows._replace(error_scales=rows.error_scales * np.exp(error_model[1]))
        return LawObjective(form, rows, self.data.basis, self.data.glasses.take_rows(indices).count_compositions())

    def _limit_numbers(self, count: int) -> int:
        return min(count, self.max_numbers or count)

    def _search_wide_family(self, objective: LawObjective, start: GatedFit, glass_count: int) -> list[GatedFit]:
        fits: list[GatedFit] = []
        accurate_count = max(MAX_SHORT_NUMBERS, min(MAX_ACCURATE_NUMBERS, glass_count // GLASSES_PER_NUMBER))
        for gate_count, count in ((SHORT_GATE_COUNT, MAX_SHORT_NUMBERS), (ACCURATE_GATE_COUNT, accurate_count)):
            count = self._limit_numbers(count)
            if fits and (count <= MAX_SHORT_NUMBERS or self.should_stop()):
                return fits * 2
            fit = _add_gates(objective, start, min(gate_count, count // NUMBERS_PER_GATE))
            fit = prune_form(objective, apply_l1_penalty(objective, fit), count, self.should_stop)
            round_count = 0 if fits else scale_count(EXCHANGE_ROUND_COUNT, self.effort)
            fits.append(exchange_terms(objective, fit, count, round_count, self.should_stop))
        return fits

    def _generate_nested_fits(self, objective: LawObjective, fit: GatedFit) -> Iterator[GatedFit]:
        """Yield the fits of backward elimination, which keeps the constant of each parameter."""
        while True:
            yield fit
            indices = np.flatnonzero(fit.mask)
            factors = np.where((indices % fit.mask.shape[1] == 0) & (indices < 3 * fit.mask.shape[1]), np.inf, 1.0)
            if not (count := int(np.isfinite(factors).sum())):
                return
            fit = remove_coefficients(objective, fit, 1 + count // 15, factors)

    def _search_narrow_system(self, objective: LawObjective, start: GatedFit, indices: IntArray) -> list[GatedFit]:
        """Select by the Bayesian and by Akaike's information criterion. A curve counts as two observations."""
        group_ids, glass_ids = (
            get_group_ids(self.data.dataset.take_rows(indices)),
            objective.rows.labels.glasses.compute_composition_ids(),
        )
        glass_counts = np.bincount(group_ids[np.unique(glass_ids, return_index=True)[1]])
        sample_size = min(len(indices), max(2 * np.sum(glass_counts**0.7), 20))
        mask = start.mask | (not objective.form.is_arrhenius)
        starts = [start, objective.minimize_loss(start._replace(mask=mask), 20)]
        gate_counts = range(1, min(MAX_NARROW_GATE_COUNT, len(np.unique(glass_ids)) // GLASSES_PER_GATE) + 1)
        starts += [_add_gates(objective, start, count) for count in gate_counts if not self.should_stop()]
        fits = [fit for initial_fit in starts for fit in self._generate_nested_fits(objective, initial_fit)]
        counts = np.array([fit.mask.sum() for fit in fits])
        # The loss includes the ridge penalty, so it has a floor on exact data.
        fit_costs, penalties = 0.5 * np.log([fit.loss for fit in fits]), counts / np.maximum(sample_size - counts, 1)
        criteria = ((np.log(sample_size) / 2, MAX_SHORT_NUMBERS), (1.0, MAX_ACCURATE_NUMBERS))
        costs = [
            np.where(counts <= self._limit_numbers(limit), fit_costs + weight * penalties, np.inf)
            for weight, limit in criteria
        ]
        return [objective.minimize_loss(fits[int(np.argmin(values))], 20) for values in costs]

    def find_fits(self, indices: IntArray) -> list[LawFit]:
        """Return the short and the accurate fit to the rows at `indices`."""
        indices = self.data.sort_indices(indices)
        sample = indices[np.sort(np.random.default_rng(0).permutation(len(indices))[:MAX_SEARCH_ROWS])]
        law_fit = self._select_law(sample)
        objective = self.create_fit_objective(law_fit, indices if self.data.is_wide else sample)
        if self.data.is_wide:
            fits = self._search_wide_family(
                objective, law_fit.fit, self.data.glasses.take_rows(indices).count_compositions()
            )
        else:
            fits = self._search_narrow_system(objective, law_fit.fit, sample)
        return [self.refit_coefficients(law_fit._replace(fit=fit), indices) for fit in fits]

    def refit_coefficients(self, law_fit: LawFit, indices: IntArray) -> LawFit:
        """Refit to the rows at `indices`, without the sums that have no effect."""
        objective = self.create_fit_objective(law_fit, self.data.sort_indices(indices))
        theta = _merge_constant_gates(law_fit.fit.theta, law_fit.form)
        return law_fit._replace(fit=objective.minimize_loss(GatedFit(theta, theta != 0), 10))


def _merge_constant_gates(theta: FloatArray, form: LawForm) -> FloatArray:
    """Return equivalent coefficients without a gate that is constant or has no height, and without an unused A."""
    base, *blocks = theta.reshape(-1, SUMS_PER_GATE, theta.shape[1]).copy()
    base[2] *= not form.is_arrhenius
    kept_blocks = []
    for block in blocks:
        if block[2, 1:].any() and block[:2].any():
            kept_blocks.append(block)
        else:
            base[:2] += block[:2] / np.hypot(1, block[2, 0])
    return np.vstack([base, *kept_blocks])
