"""Ranking short forms by description length, and keeping those whose constants are all significant."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from symglass.core.arrays import BoolArray, FloatArray
from symglass.expression.tree import (
    Expr,
    LeafType,
    SignedTerm,
    generate_unique_names,
    make_constant,
    make_operation,
    make_product,
    make_sum,
)
from symglass.kernels.loss import compute_huber_divisor, estimate_robust_scale
from symglass.regression.model import Model
from symglass.regression.standard_errors import compute_variances
from symglass.search.protocol import Problem
from symglass.search.short.responses import Response, TrainingRows
from symglass.search.short.subsets import Subset, SubsetProblem, compute_moments, search_subsets
from symglass.search.short.terms import Term, TermKind

MAX_NUMBERS = 16  # with over 12 components, the limit is instead their count plus 4
# A term's description length in nats: that of its constant, plus its weighted code length. The weight is below 1
# only with synthetic rows, which already remove much of the gain from fitting noise.
CONSTANT_COST, CODE_WEIGHT = 1.0, 0.3
SUPPORT_COST = 5.0  # in nats, for a nonlinear term that varies in only one group
# These two keep a form short however many rows there are. The second is a relative reduction of the error.
MAX_SAMPLE_SIZE, MIN_TERM_GAIN = 300, 0.007
# The prior precision of a standardized constant, which penalizes large terms that nearly cancel.
PRIOR_PRECISION, MAX_RELATIVE_RIDGE = 15.0, 0.05
# This exceeds 2, because the final fit also includes the held-out rows, and rounds.
MIN_Z_SCORE = 2.15
FIT_ITERATIONS = 5


class Form(NamedTuple):
    cost: float
    response_index: int
    subset: Subset


class FormFit(NamedTuple):
    constants: FloatArray  # the intercept, and one per term
    z_scores: FloatArray
    leave_one_out_error: float  # the mean absolute value, in the target's unit


@dataclass(frozen=True)
class FormSearch:
    problem: Problem
    terms: list[Term]
    rows: TrainingRows
    responses: list[Response]
    synthetic_weight: float  # the total weight of the synthetic rows, relative to that of the measured ones

    @property
    def is_distilled(self) -> bool:
        """Whether the synthetic rows also enter the fit of the constants, and not only the choice of the form."""
        return self.synthetic_weight > 0 and self.problem.builder.policy.distill_short_forms

    @property
    def error_floor(self) -> float:
        """The mean squared error below which the Gram matrix's round-off dominates."""
        return 1e-10 * float(self.rows.y.var()) + 1e-300

    @cached_property
    def ridge_weight(self) -> float:
        """The ridge penalty of a standardized constant. It vanishes with the noise."""
        rows = self.rows
        noise_variance = np.average(rows.reference_residuals**2, weights=rows.weights * rows.outlier_weights)
        factor = min(PRIOR_PRECISION / self.problem.effective_sample_size, MAX_RELATIVE_RIDGE)
        return float(factor * min(noise_variance / (rows.y.var() or 1), 1)) * (self.synthetic_weight > 0)

    @cached_property
    def penalties(self) -> FloatArray:
        rows, values = self.rows, self.rows.values[: self.rows.measured_count]
        group_variances = np.zeros((rows.group_ids.max() + 1, len(self.terms)))
        np.add.at(group_variances, rows.group_ids, (values - np.median(values, axis=0)) ** 2 * rows.weights[:, None])
        concentrations = ((group_variances / (group_variances.sum(axis=0) + 1e-300)) ** 2).sum(axis=0)
        costs = CONSTANT_COST + (CODE_WEIGHT if self.synthetic_weight else 1) * np.array(
            [term.cost for term in self.terms]
        )
        costs += SUPPORT_COST * concentrations * [term.kind is not TermKind.LINEAR for term in self.terms]
        sample_size = min(self.problem.effective_sample_size, MAX_SAMPLE_SIZE)
        # The last summand breaks ties between equivalent forms in favour of earlier terms.
        return np.asarray(MIN_TERM_GAIN + costs / sample_size + 1e-7 * np.arange(len(costs)))

    def combine_weights(self, measured_weights: FloatArray, synthetic_weight: float) -> FloatArray:
        count = len(self.rows.y) - len(measured_weights)
        return np.r_[measured_weights, np.full(count, synthetic_weight * measured_weights.sum() / max(count, 1))]

    def _build_conflict_mask(self) -> BoolArray:
        """Forbid a tied pair of components together with another linear term in either, and two descriptors.

        Several descriptors of a few components would only be a fitted table in disguise.
        """
        scope, kinds = self.problem.builder.scope, [term.kind for term in self.terms]
        leaves = {
            index: set(scope.collect_leaves(term.expr))
            for index, term in enumerate(self.terms)
            if term.kind in (TermKind.LINEAR, TermKind.TIED)
        }
        mask = np.zeros((len(kinds), len(kinds)), bool)
        for index in (index for index in leaves if kinds[index] is TermKind.TIED):
            mask[index, list(leaves)] = [bool(leaves[index] & other_leaves) for other_leaves in leaves.values()]
        names = np.array(["".join(term.expr.get_names(LeafType.AVG, LeafType.AVG_MODIFIER)) for term in self.terms])
        return mask | mask.T | ((names != "") & (names[:, None] != "") & (names != names[:, None]))

    @cached_property
    def forms(self) -> list[Form]:
        """The best forms of each size and response, in order of cost."""
        problem, rows, forms = self.problem, self.rows, list[Form]()
        weights = self.combine_weights(rows.weights * rows.outlier_weights, self.synthetic_weight)
        max_numbers = max(MAX_NUMBERS, len(rows.glasses.components) + 4)
        node_counts = np.zeros(len(self.terms), np.int64)
        if problem.max_short_nodes:
            node_counts += [problem.builder.scope.count_nodes(term.expr) + 3 for term in self.terms]
        conflict_mask = self._build_conflict_mask()
        quadratic_mask = np.array([term.kind in (TermKind.LINEAR, TermKind.QUADRATIC) for term in self.terms])
        for index, response in enumerate(self.responses):
            scale = np.average(response.weights, weights=weights)
            subset_problem = SubsetProblem(
                *compute_moments(rows.values, response.y, weights * response.weights),
                ridge_weight=self.ridge_weight,
                error_floor=self.error_floor / scale,
                penalties=self.penalties,
                conflict_mask=conflict_mask,
                node_counts=node_counts,
                max_nodes=(problem.max_short_nodes or np.inf) - (1 if response.numerator is None else 3),
                max_size=min(max_numbers, problem.max_coefficients, rows.measured_count - 2) - 1,
            )
            # A separate search among the quadratic terms finds sets of them that are useful only together.
            quadratic_problem = subset_problem._replace(penalties=np.where(quadratic_mask, self.penalties, np.inf))
            costs = search_subsets(quadratic_problem) | search_subsets(subset_problem)
            forms += [
                Form(cost + 0.5 * np.log(scale) - response.bonus, index, subset) for subset, cost in costs.items()
            ]
        return sorted(forms)

    @cached_property
    def _fits(self) -> dict[tuple[Form, bool], FormFit]:
        return {}

    def fit_form(self, form: Form, has_intercept: bool = True) -> FormFit:
        if (key := (form, has_intercept)) not in self._fits:
            self._fits[key] = self._compute_fit(form, has_intercept)
        return self._fits[key]

    def _compute_fit(self, form: Form, has_intercept: bool) -> FormFit:
        """Approximate the final robust fit and its standard errors by reweighted linear least squares."""
        rows, response, count = self.rows, self.responses[form.response_index], self.rows.measured_count
        x = np.column_stack([np.ones((len(rows.y), int(has_intercept))), rows.values[:, list(form.subset)]])
        x, y = x * np.sqrt(response.weights)[:, None], response.y * np.sqrt(response.weights)
        base_weights = self.combine_weights(rows.weights, self.synthetic_weight * self.is_distilled)
        weights, scales = base_weights * np.r_[rows.outlier_weights, np.ones(len(y) - count)], np.linalg.norm(x, axis=0)
        x /= (scales := np.where(scales > 0, scales, 1.0))
        for _ in range(FIT_ITERATIONS):
            weighted_x = x.T * weights
            constants = np.linalg.lstsq(weighted_x @ x, weighted_x @ y, rcond=1e-14)[0]
            residuals = y - x @ constants
            scale = estimate_robust_scale(residuals, base_weights, np.inf, 10)
            weights = base_weights / compute_huber_divisor(residuals / scale)
        x, residuals = x[:count], residuals[:count]
        scale = estimate_robust_scale(residuals, rows.weights, np.inf, 10)
        weights = rows.weights / compute_huber_divisor(residuals / scale)
        inverse = np.linalg.pinv(x.T * weights @ x, 1e-14, hermitian=True)
        noise_variance = weights @ residuals**2 / max(count - len(constants), 1)
        variances = compute_variances(x, weights, residuals, inverse, noise_variance, rows.group_ids)
        leverages = weights * ((x @ inverse) * x).sum(axis=1)
        error = np.mean(np.abs(residuals) / np.maximum(1 - leverages, 0.02))
        z_scores = np.abs(constants) / np.sqrt(np.abs(variances) + 1e-300)
        return FormFit(
            constants / scales, z_scores * (np.linalg.matrix_rank(x, rtol=1e-7) == len(constants)), float(error)
        )

    def build_model(self, form: Form, constants: FloatArray) -> Model:
        """Return the model of `form`. It has an intercept if `constants` has one more element than `form.subset`."""
        scope, numerator = self.problem.builder.scope, self.responses[form.response_index].numerator
        factors = [list[Expr]()] * (len(constants) - len(form.subset))
        factors += [_split_factors(self.terms[index].expr) for index in form.subset]
        names = generate_unique_names("c", {*scope.constants, *(column.name for column in scope.inputs)})
        terms, values = list[SignedTerm](), {}
        for term_factors, value, name in zip(factors, constants, names):
            # A negative constant is printed as a subtraction.
            is_added = bool(value >= 0 or not terms)
            terms.append((is_added, make_product([make_constant(name), *term_factors])))
            values[name] = np.array([value if is_added else -value])
        return Model(
            make_sum(terms) if numerator is None else make_operation("div", numerator, make_sum(terms)), values
        )

    def generate_significant_models(self, forms: list[Form]) -> Iterator[tuple[Form, Model]]:
        """Yield those of `forms` whose constants are all significant, if need be without the intercept."""
        for form in forms:
            fit = self.fit_form(form)
            if form.subset and fit.z_scores[0] < MIN_Z_SCORE:
                fit = self.fit_form(form, has_intercept=False)
            if not form.subset or fit.z_scores.min() >= MIN_Z_SCORE:
                yield form, self.build_model(form, fit.constants)


def _split_factors(expr: Expr) -> list[Expr]:
    return [factor for arg in expr.args for factor in _split_factors(arg)] if expr.op == "mul" else [expr]
