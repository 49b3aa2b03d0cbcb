"""The short search with the literature: each form is the least-squares projection of a posterior onto its terms.

The posterior already contains the measured rows, so they do not enter the fit a second time. The covariance of the
constants is the projection of the posterior's.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from symglass.core.arrays import FloatArray
from symglass.data.sampling import sample_around
from symglass.data.splits import sort_rows_by_content
from symglass.equation.glasses import Glasses
from symglass.literature.laboratory_process import LaboratoryProcess
from symglass.regression.model import Model
from symglass.regression.pseudo_labels import PseudoLabeledData, compute_projection_variances
from symglass.search.protocol import Problem
from symglass.search.short.forms import CODE_WEIGHT, MIN_Z_SCORE, Form, FormFit, FormSearch
from symglass.search.short.responses import TrainingRows, list_responses
from symglass.search.short.terms import Term, evaluate_terms

SYNTHETIC_GLASS_COUNT = 400
MAX_NUMBERS = 10  # unless the rows alone allow more
# A form need not follow the posterior mean more closely than this fraction of the predictive variance.
ERROR_FLOOR = 0.1
MIN_TERM_GAIN = 0.01  # a relative reduction of the error
# Divides the code lengths if there are fewer rows, because the labels have no noise that a form could overfit.
MIN_SAMPLE_SIZE = 40
# The relative increase of the error that one insignificant term counts as. Rejecting such forms predicts worse.
INSIGNIFICANCE_COST = 0.025
MAX_RANKED_FORMS = 80


@dataclass(frozen=True)
class ProjectionSearch(FormSearch):
    process: LaboratoryProcess

    @property
    def is_distilled(self) -> bool:
        return True

    @cached_property
    def covariance(self) -> FloatArray:
        assert self.rows.pseudo_labels.covariances
        return self.rows.pseudo_labels.covariances.posterior

    @property
    def error_floor(self) -> float:
        variance = float(np.median(self.covariance.diagonal())) + self.process.noise_variance
        if self.problem.builder.dataset.is_compilation and (published := self.process.prior.published):
            # The equation then predicts for any laboratory, and not for one whose deviation the rows determine.
            variance += published.offset_variance + published.deviation_variance + published.noise_variance
        return ERROR_FLOOR * variance + super().error_floor

    @cached_property
    def ridge_weight(self) -> float:
        """The posterior mean is already regularized."""
        return 0.0

    @cached_property
    def penalties(self) -> FloatArray:
        costs = CODE_WEIGHT * np.array([term.cost for term in self.terms])
        return (
            MIN_TERM_GAIN
            + costs / max(self.problem.effective_sample_size, MIN_SAMPLE_SIZE)
            + 1e-7 * np.arange(len(costs))
        )

    def _compute_fit(self, form: Form, has_intercept: bool) -> FormFit:
        response, values = self.responses[form.response_index], self.rows.values[:, list(form.subset)]
        x = np.column_stack([np.ones((len(values), int(has_intercept))), values]) * np.sqrt(response.weights)[:, None]
        scales = np.linalg.norm(x, axis=0)
        constants = np.linalg.lstsq(x / scales, response.y * np.sqrt(response.weights))[0] / scales
        z_scores = np.abs(constants) / np.sqrt(compute_projection_variances(x, self.covariance))
        return FormFit(constants, z_scores, float(np.abs(self.process.leave_one_out_residuals).mean()))

    def generate_significant_models(self, forms: list[Form]) -> Iterator[tuple[Form, Model]]:
        """Yield the best of `forms`, in order of their cost plus that of their insignificant terms."""
        fits = {form: self.fit_form(form) for form in forms[:MAX_RANKED_FORMS]}
        counts = {form: (fit.z_scores[1:] < MIN_Z_SCORE).sum() for form, fit in fits.items()}
        for form in sorted(fits, key=lambda form: form.cost + INSIGNIFICANCE_COST * counts[form]):
            yield form, self.build_model(form, fits[form].constants)


def create_projection_search(problem: Problem, terms: list[Term], process: LaboratoryProcess) -> ProjectionSearch:
    """`process` is the posterior given the training rows of `problem`."""
    dataset = problem.builder.dataset.take_rows(problem.train_indices)
    order, count = sort_rows_by_content(dataset), len(dataset)
    measured_glasses = dataset.glasses.take_rows(order)
    synthetic_glasses = sample_around(measured_glasses, SYNTHETIC_GLASS_COUNT, np.random.default_rng(0))
    glasses = Glasses.concatenate([measured_glasses, synthetic_glasses])
    values = evaluate_terms([term.expr for term in terms], problem.builder.scope, glasses)
    row_mask = np.isfinite(values).all(axis=1)
    glasses, labels = glasses.take_rows(row_mask), process.predict(glasses.fractions[row_mask])
    weight, covariances = len(glasses) / count - 1, process.compute_covariances(glasses.fractions)
    rows = TrainingRows(
        glasses=glasses,
        values=values[row_mask],
        y=labels,
        reference_values=labels,
        weights=np.ones(count),
        group_ids=np.arange(count),
        reference_residuals=process.leave_one_out_residuals[order],
        outlier_weights=np.ones(count),
        pseudo_labels=PseudoLabeledData(glasses, labels, problem.train_indices[order], weight, 1.0, covariances),
    )
    problem = replace(problem, max_coefficients=problem.max_numbers or max(problem.max_coefficients, MAX_NUMBERS))
    return ProjectionSearch(problem, terms, rows, list_responses(problem, rows), weight, process)
