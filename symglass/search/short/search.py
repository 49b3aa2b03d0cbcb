"""Starting the short search, with or without the guidance of the reference model."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from symglass.search.protocol import Problem
from symglass.search.short.forms import FormSearch
from symglass.search.short.projection import create_projection_search
from symglass.search.short.responses import SUM_OPERATORS, get_training_rows, list_problem_terms, list_responses

EXACT_LAW_ERROR = 1e-4  # relative to the target's standard deviation
CONSTANT_CODE_LENGTH = 2.0  # in nats
ERROR_TOLERANCE = 0.3  # the increase of the log error, times the row count, that one nat less justifies
MAX_DISCREPANCY = 2.0


class _Assessment(NamedTuple):
    code_length: float
    error: float  # by leave-one-out validation, without synthetic rows
    discrepancy: float  # the mean squared difference from the synthetic labels, over their variance


def _assess_best_form(search: FormSearch) -> _Assessment:
    form, rows = next(search.generate_significant_models(search.forms))[0], search.rows
    fit, count = replace(search, synthetic_weight=0.0).fit_form(form), rows.measured_count
    response = search.responses[form.response_index]
    differences = fit.constants[0] + rows.values[count:, list(form.subset)] @ fit.constants[1:] - response.y[count:]
    discrepancy = np.mean(differences**2 * response.weights[count:] / rows.label_variances)
    code_length = sum(search.terms[index].cost + CONSTANT_CODE_LENGTH for index in form.subset)
    return _Assessment(code_length, fit.leave_one_out_error, float(discrepancy))


def create_form_search(problem: Problem) -> FormSearch | None:
    """Return None if the problem's operators and inputs allow no term.

    The reference model's own errors can lead a guided search away from a simple law. The search on the measured rows
    alone is therefore preferred if its form is simpler, as accurate, and within that model's uncertainty. With
    `problem.literature`, it must also predict better than that posterior.
    """
    if not (SUM_OPERATORS.issubset(problem.operators) and (terms := list_problem_terms(problem))):
        return None
    if problem.literature and problem.is_literature_forced:
        return create_projection_search(problem, terms, problem.literature)
    rows = get_training_rows(problem)
    plain_search = FormSearch(problem, terms, rows, list_responses(problem, rows), 0.0)
    guided_search = replace(plain_search, synthetic_weight=rows.pseudo_labels.weight)
    plain, guided = map(_assess_best_form, (plain_search, guided_search))
    # With few rows, some long form fits exactly by chance.
    if plain.error < EXACT_LAW_ERROR * rows.y.std() and plain.code_length <= max(
        guided.code_length, rows.measured_count
    ):
        return plain_search
    saving = guided.code_length - plain.code_length
    is_better = saving >= 0 and plain.error <= guided.error * np.exp(ERROR_TOLERANCE * saving / rows.measured_count)
    search = plain_search if is_better and plain.discrepancy < MAX_DISCREPANCY else guided_search
    if (posterior := problem.literature) is None:
        return search
    # The form was chosen on the rows that validate it, which matters most if they are few.
    error = plain.error * np.exp((plain.code_length / rows.measured_count) ** 2)
    is_simple_law = search is plain_search and error < np.abs(posterior.leave_one_out_residuals).mean()
    return search if is_simple_law else create_projection_search(problem, terms, posterior)
