"""The search for a short and an accurate gated form on some rows of a dataset."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from symglass.core.arrays import FloatArray, IntArray
from symglass.data.dataset import Dataset
from symglass.data.splits import sort_rows_by_content
from symglass.equation.values import CoefficientTable
from symglass.search.sparse_gates.form import evaluate_form, merge_constant_gates
from symglass.search.sparse_gates.labels import LabeledGlasses, TrainingRows, label_glasses
from symglass.search.sparse_gates.objective import GatedFit, Objective
from symglass.search.sparse_gates.process import Validation
from symglass.search.sparse_gates.pruning import exchange_terms, prune_form
from symglass.search.sparse_gates.significance import remove_insignificant_coefficients
from symglass.search.sparse_gates.terms import TermBasis
from symglass.search.sparse_gates.training import train_form

MAX_SHORT_NUMBERS = 100
GATE_COUNT, NUMBERS_PER_GATE = 3, 20
MIN_ROWS_FOR_EXTRA_GATE = 8_000  # below this, a fourth gate predicts no better and has more insignificant values
SURPLUS_FACTOR = 1.5  # gradient descent leaves this multiple of the short form's coefficients to Gauss–Newton
ROWS_PER_ACCURATE_NUMBER, ACCURATE_NUMBER_LIMITS, NUMBERS_PER_ACCURATE_GATE = 8, (200, 800), 45
# The work at an `effort` of 1. It is proportional to `effort`, within `EFFORT_LIMITS`.
NETWORK_COUNT, EXCHANGE_ROUND_COUNT = 2, 4
SHORT_STEP_COUNT, ACCURATE_STEP_COUNT = 2_000, 4_500
EFFORT_LIMITS = (0.25, 5.0)


def scale_count(count: float, effort: float) -> int:
    return round(count * float(np.clip(effort, *EFFORT_LIMITS)))


class Distillation(NamedTuple):
    fits: list[GatedFit]  # the short form and, if more numbers are allowed, the accurate one
    validation: Validation  # of the teacher, in the order of the indices and in the formula's unit


@dataclass(frozen=True)
class GatedSearch:
    dataset: Dataset
    basis: TermBasis  # from the inputs of all rows. Target values are read only at `indices`.
    indices: IntArray
    y_mean: float
    y_std: float
    max_numbers: int
    effort: float
    should_stop: Callable[[], bool]

    @property
    def max_short_numbers(self) -> int:
        return min(MAX_SHORT_NUMBERS, self.max_numbers)

    def _find_short_form(self, labels: LabeledGlasses, rows: TrainingRows) -> GatedFit:
        count, step_count = self.max_short_numbers, scale_count(SHORT_STEP_COUNT, self.effort)
        gate_count = min(GATE_COUNT + (len(self.dataset) >= MIN_ROWS_FOR_EXTRA_GATE), count // NUMBERS_PER_GATE)
        fit = train_form(labels, self.basis, gate_count, round(SURPLUS_FACTOR * count), step_count)
        objective = Objective(labels.subsample_measured_rows(len(rows.y)), self.basis, len(rows.y))
        fit = prune_form(objective, fit, count, self.should_stop)
        fit = exchange_terms(objective, fit, count, scale_count(EXCHANGE_ROUND_COUNT, self.effort), self.should_stop)
        return remove_insignificant_coefficients(objective, fit, rows)

    def _find_accurate_form(self, labels: LabeledGlasses, rows: TrainingRows) -> GatedFit:
        count = len(self.dataset) / ROWS_PER_ACCURATE_NUMBER / np.sqrt(rows.regularization_factor)
        count = min(int(np.clip(count, *ACCURATE_NUMBER_LIMITS)), self.max_numbers)
        step_count = scale_count(ACCURATE_STEP_COUNT, self.effort)
        gate_count = max(2 * GATE_COUNT, count // NUMBERS_PER_ACCURATE_GATE)
        theta = merge_constant_gates(train_form(labels, self.basis, gate_count, count, step_count).theta)
        return GatedFit(theta, theta != 0)

    def distill_forms(self) -> Distillation:
        """Fit a teacher to the rows at `indices`, in an order that depends only on their values, and distill it."""
        order = sort_rows_by_content(self.dataset.take_rows(self.indices))
        rows = TrainingRows.from_dataset(self.dataset.take_rows(self.indices[order]), self.y_mean, self.y_std)
        labels, (means, shifts) = label_glasses(rows, self.basis, scale_count(NETWORK_COUNT, self.effort))
        fits = [self._find_short_form(labels, rows)]
        if self.max_numbers > MAX_SHORT_NUMBERS:
            fits.append(self._find_accurate_form(labels, rows))
        means, shifts = self.y_std * np.array([means, shifts])[:, np.argsort(order)]
        return Distillation(fits, Validation(self.y_mean + means, shifts))

    def predict_rows(self, fit: GatedFit, indices: IntArray) -> FloatArray:
        inputs = self.basis.encode_inputs(self.dataset.glasses.take_rows(indices))
        return self.y_mean + self.y_std * evaluate_form(fit.theta @ self.basis.transform.T @ inputs.T)


def create_search(
    dataset: Dataset,
    indices: IntArray,
    descriptors: dict[str, CoefficientTable],
    max_numbers: int,
    effort: float = 1.0,
    should_stop: Callable[[], bool] = lambda: False,
) -> GatedSearch:
    """Return a search whose target is standardized on the rows at `indices`."""
    basis = TermBasis.from_glasses(dataset.glasses.take_rows(sort_rows_by_content(dataset)), descriptors)
    y = np.sort(dataset.y[indices])
    return GatedSearch(
        dataset, basis, indices, float(y.mean()), float(y.std()) or 1.0, max_numbers, effort, should_stop
    )
