"""The rows that short forms are fitted to, and the transforms of the target in which those forms are linear."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from symglass.core.arrays import FloatArray, IntArray
from symglass.data.sampling import sample_displaced
from symglass.data.splits import rank_groups_by_content, sort_rows_by_content
from symglass.equation.glasses import Glasses
from symglass.expression.tree import Expr, LeafType
from symglass.regression.design_matrix import DesignMatrixBuilder
from symglass.regression.pseudo_labels import PseudoLabeledData
from symglass.search.protocol import ARITHMETIC_OPERATORS, Problem
from symglass.search.short.reference_model import compute_outlier_weights, fit_reference_model
from symglass.search.short.terms import Term, evaluate_terms, list_terms
from symglass.units import get_conversion_factor

SUM_OPERATORS = frozenset({"add", "sub", "mul"})  # those that any short form needs
SYNTHETIC_GLASS_COUNT = 600
MOLAR_VOLUME_BONUS = 0.03  # the relative error that the field's usual form of a density may lose
MOLAR_MASS = Expr(LeafType.AVG, name="M")


class TrainingRows(NamedTuple):
    """The measured rows, in an order that depends only on their content, followed by the synthetic ones."""

    glasses: Glasses
    values: FloatArray  # as [row, term]
    y: FloatArray
    reference_values: FloatArray  # the reference model's predictions
    weights: FloatArray  # of the measured rows, from their uncertainties and group sizes
    group_ids: IntArray  # of the measured rows
    reference_residuals: FloatArray  # of the measured rows, by leave-one-out validation
    outlier_weights: FloatArray  # of the measured rows
    pseudo_labels: PseudoLabeledData
    label_variances: FloatArray | float = 1.0  # of the synthetic rows

    @property
    def measured_count(self) -> int:
        return len(self.weights)


class Response(NamedTuple):
    """The quantity that a form's sum of terms models: the target, or `numerator` divided by the target."""

    numerator: Expr | None
    y: FloatArray
    weights: FloatArray  # convert its squared errors to those of the target
    bonus: float = 0.0  # subtracted from the cost of its forms


_TERMS = WeakKeyDictionary[DesignMatrixBuilder, dict[frozenset[str], list[Term]]]()  # shared by the folds
_TRAINING_ROWS = WeakKeyDictionary[Problem, TrainingRows]()


def list_problem_terms(problem: Problem) -> list[Term]:
    """Return the terms that the problem's operators allow, supposing that these include `SUM_OPERATORS`."""
    operators = {*problem.operators, *["min"] * (set(ARITHMETIC_OPERATORS) <= set(problem.operators))}
    if (key := frozenset(operators | SUM_OPERATORS)) not in (terms := _TERMS.setdefault(problem.builder, {})):
        terms[key] = list_terms(problem.builder, set(key))
    return terms[key]


def get_training_rows(problem: Problem) -> TrainingRows:
    """Fit the reference model once per `problem`, for both the short search and the distillation of formulas."""
    if problem not in _TRAINING_ROWS:
        _TRAINING_ROWS[problem] = _build_training_rows(problem, list_problem_terms(problem))
    return _TRAINING_ROWS[problem]


def _build_training_rows(problem: Problem, terms: list[Term]) -> TrainingRows:
    builder = problem.builder
    indices = problem.train_indices[sort_rows_by_content(builder.dataset.take_rows(problem.train_indices))]
    dataset, matrix = builder.dataset.take_rows(indices), builder.with_models().build_matrix(indices, True)
    synthetic_glasses = sample_displaced(dataset.glasses, SYNTHETIC_GLASS_COUNT, np.random.default_rng(0))
    glasses, group_ids = Glasses.concatenate([dataset.glasses, synthetic_glasses]), rank_groups_by_content(dataset)
    values = evaluate_terms([term.expr for term in terms], builder.scope, glasses)
    row_mask = np.isfinite(values).all(axis=1)
    glasses, values = glasses.take_rows(row_mask), values[row_mask]
    predictions, residuals, variances = fit_reference_model(terms, values, dataset.y, matrix.inverse_sigma, group_ids)
    labels, weight = predictions[len(indices) :], builder.policy.synthetic_weight
    synthetic_glasses = synthetic_glasses.take_rows(row_mask[len(indices) :])
    return TrainingRows(
        glasses=glasses,
        values=values,
        y=np.r_[dataset.y, labels],
        reference_values=predictions,
        weights=matrix.sample_weight * matrix.inverse_sigma**2,
        group_ids=group_ids,
        reference_residuals=residuals,
        outlier_weights=compute_outlier_weights(residuals * matrix.inverse_sigma),
        pseudo_labels=PseudoLabeledData(synthetic_glasses, labels, indices, weight, 1.0),
        label_variances=variances,
    )


def list_responses(problem: Problem, rows: TrainingRows) -> list[Response]:
    """Return the target and, for a density, the molar volume, which is nearly additive."""
    responses, builder = [Response(None, rows.y, np.ones(len(rows.y)))], problem.builder
    unit = builder.dataset.target.formula_unit
    is_density = bool(unit and get_conversion_factor(unit, "g/cm^3"))
    if is_density and MOLAR_MASS in builder.columns and "div" in problem.operators and rows.y.min() > 0:
        masses = builder.scope.evaluate(MOLAR_MASS, rows.glasses)
        responses.append(
            Response(MOLAR_MASS, masses / rows.y, (rows.y * rows.reference_values / masses) ** 2, MOLAR_VOLUME_BONUS)
        )
    return responses
