"""A dataset of curves as the law search reads it: its terms, its rows, and the initial form of each law."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from symglass.core.arrays import FloatArray, IntArray
from symglass.data.dataset import Dataset
from symglass.data.splits import rank_groups_by_content, sort_rows_by_content
from symglass.equation.curves import FIXED_POINTS, convert_log_viscosity
from symglass.equation.glasses import Glasses
from symglass.equation.scope import Scope
from symglass.equation.values import CoefficientTable
from symglass.expression.tree import LeafType, make_number
from symglass.regression.digits import round_significant
from symglass.regression.prior import compute_group_weights
from symglass.search.laws.forms import LawForm
from symglass.search.laws.objective import CurveRows, compute_parameters, get_parameter_scales
from symglass.search.sparse_gates.labels import LabeledGlasses, TrainingRows, label_glasses
from symglass.search.sparse_gates.terms import Term, TermBasis, complete_descriptors

WIDE_MIN_COMPONENTS, WIDE_MIN_GLASSES = 12, 400
LIMIT_MARGIN = 0.25  # the limit exceeds the data by this fraction of their range
MAX_TRANSITION_GAP = 2.0  # Tg is the location if the data come within this many decades of its viscosity


def _remove_temperature(glasses: Glasses, name: str) -> Glasses:
    """A dataset without a composition gets one component, because the constant term is the sum of the fractions."""
    glasses = replace(glasses, columns={key: values for key, values in glasses.columns.items() if key != name})
    return glasses if glasses.components else replace(glasses, components=("",), fractions=np.ones((len(glasses), 1)))


def _build_basis(glasses: Glasses, descriptors: dict[str, CoefficientTable]) -> TermBasis:
    """Return the terms without the main component, which is the balance."""
    if len(glasses.components) == 1 and not (glasses.columns or glasses.categories):
        return TermBasis((Term(make_number(1)),), (), np.ones((1, 1)), np.ones(1), np.ones(1))
    basis, balance = TermBasis.from_glasses(glasses, descriptors), glasses.fractions.mean(axis=0).argmax()
    mask = ~basis.get_mask(LeafType.FRACTION) | [term.leaf.name != glasses.components[balance] for term in basis.terms]
    terms = tuple(term for term, is_kept in zip(basis.terms, mask) if is_kept)
    return TermBasis(terms, basis.levels, basis.transform[:, mask], basis.scales[mask], basis.means[mask])


def _subtract_means(values: FloatArray, group_ids: IntArray) -> FloatArray:
    return np.asarray(values - (np.bincount(group_ids, values) / np.bincount(group_ids))[group_ids])


@dataclass(frozen=True)
class CurveData:
    dataset: Dataset  # target values are read only at the indices passed to a method
    temperature_name: str
    glasses: Glasses  # without the temperature
    descriptors: dict[str, CoefficientTable]  # empty unless the family is wide
    basis: TermBasis

    @classmethod
    def from_dataset(cls, dataset: Dataset, temperature_name: str, scope: Scope) -> Self:
        glasses = _remove_temperature(dataset.glasses, temperature_name)
        is_wide = len(glasses.components) >= WIDE_MIN_COMPONENTS and glasses.count_compositions() >= WIDE_MIN_GLASSES
        descriptors = complete_descriptors(scope, glasses.components) if is_wide else {}
        basis = _build_basis(glasses.take_rows(sort_rows_by_content(dataset)), descriptors)
        return cls(dataset, temperature_name, glasses, descriptors, basis)

    @property
    def is_wide(self) -> bool:
        return bool(self.descriptors)

    @property
    def temperatures(self) -> FloatArray:
        return self.dataset.glasses.columns[self.temperature_name]

    @property
    def transition_value(self) -> float | None:
        """The formula's value at Tg, if the target is a viscosity in a known unit."""
        value = convert_log_viscosity(self.dataset.target, FIXED_POINTS["Tg"])
        return None if value is None else float(self.dataset.target.to_formula_unit(np.array(value)))

    def sort_indices(self, indices: IntArray) -> IntArray:
        return indices[sort_rows_by_content(self.dataset.take_rows(indices))]

    def get_rows(self, indices: IntArray) -> CurveRows:
        dataset = self.dataset.take_rows(indices)
        scales = np.ones(len(dataset)) if dataset.sigma is None else dataset.sigma / np.median(dataset.sigma)
        weights = compute_group_weights(rank_groups_by_content(dataset))
        labels = LabeledGlasses(self.glasses.take_rows(indices), dataset.y, weights)
        return CurveRows(labels, self.temperatures[indices], scales * (dataset.y.std() or 1.0))

    def label_rows(self, indices: IntArray, network_count: int) -> CurveRows:
        """Return measured and synthetic glasses, labeled by a teacher that takes 1/T as an input and knows no law."""
        dataset, name = self.dataset.take_rows(indices), self.temperature_name
        glasses, y = dataset.glasses.with_column(name, 1 / self.temperatures[indices]), dataset.y
        rows = TrainingRows.from_dataset(dataset, y.mean(), y.std())._replace(glasses=glasses)
        labels, _ = label_glasses(rows, TermBasis.from_glasses(glasses, self.descriptors), network_count)
        labeled, values, weights = labels.subsample_measured_rows(len(y))
        labels = LabeledGlasses(_remove_temperature(labeled, name), y.mean() + y.std() * values, weights)
        return CurveRows(labels, 1 / labeled.columns[name], np.full(len(values), y.std()))

    def compute_curvatures(self, indices: IntArray) -> FloatArray:
        """Return the convexity in 1/T of each curve of three points or more, relative to the variation along curves."""
        glass_ids = self.glasses.take_rows(indices).compute_composition_ids()
        x, y = (
            _subtract_means(values, glass_ids)
            for values in (1000 / self.temperatures[indices], self.dataset.y[indices])
        )
        squares, norms = _subtract_means(x**2, glass_ids), np.bincount(glass_ids, x * x) + 1e-30
        squares -= x * (np.bincount(glass_ids, x * squares) / norms)[glass_ids]
        amplitudes = np.bincount(glass_ids, squares * y) / np.sqrt(np.bincount(glass_ids, squares**2) + 1e-30)
        amplitudes = np.sign(self._estimate_slope(indices)) * amplitudes[np.bincount(glass_ids) > 2]
        return np.asarray(amplitudes / (y.std() or 1.0))

    def compute_parameters(self, form: LawForm, theta: FloatArray, indices: IntArray) -> FloatArray:
        inputs = self.basis.encode_inputs(self.glasses.take_rows(indices))
        return compute_parameters(form, theta @ self.basis.transform.T @ inputs.T)

    def predict_rows(self, form: LawForm, theta: FloatArray, indices: IntArray) -> FloatArray:
        return form.evaluate(self.compute_parameters(form, theta, indices), self.temperatures[indices])

    def _estimate_slope(self, indices: IntArray) -> float:
        """Return the slope of the target in 1/T: within glasses if any has two temperatures, else over all rows."""
        x, y = 1 / self.temperatures[indices], self.dataset.y[indices]
        glass_ids = self.glasses.take_rows(indices).compute_composition_ids()
        deviations = _subtract_means(x, glass_ids)
        deviations = deviations if deviations.std() > 0.1 * x.std() else x - x.mean()
        return float(deviations @ y / (deviations @ deviations + 1e-300)) or 1.0

    def create_form(self, name: str, indices: IntArray) -> tuple[LawForm, FloatArray]:
        """Return the law's form for the rows at `indices`, and initial coefficients that ignore the composition."""
        y, temperatures, slope = self.dataset.y[indices], self.temperatures[indices], self._estimate_slope(indices)
        sign, span, median = int(np.sign(slope)), float(np.ptp(y)) or 1.0, float(np.median(y))
        limit = sign * float(np.ceil(np.max(sign * y) + LIMIT_MARGIN * span))
        if name == "arrhenius":
            form = LawForm(name, sign, round_significant(float(np.median(temperatures)), 2), limit, span / 4)
            parameters = [median, np.log(abs(slope) / form.reference), 0.0]
        else:
            reference = self.transition_value
            if reference is None or not y.min() < reference < min(y.max() + MAX_TRANSITION_GAP, limit):
                reference = round(median, 0 if span > 4 else 2)
            location = float(np.median(temperatures[np.argsort(np.abs(y - reference))[: len(y) // 10 + 1]]))
            form = LawForm(name, sign, reference, limit, 0.15 * location)
            distance = max(sign * reference - np.min(sign * y), 0) + 0.3 * span
            parameters = [location, np.log(max(abs(slope) / location, 1.5 * distance)), reference - sign * distance]
        theta = np.zeros((3, len(self.basis.terms)))
        theta[:, 0] = parameters / get_parameter_scales(form)
        return form, theta
