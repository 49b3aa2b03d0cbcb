"""Refitting and ranking candidates on synthetic compositions that a Gaussian process labels.

A few dozen rows cannot distinguish formulas that agree on the data and diverge just outside it.
"""

from dataclasses import replace

import numpy as np

from symglass.core.executor import ThreadExecutor
from symglass.regression.fitting import predict_model, refit_model
from symglass.regression.pseudo_labels import PseudoLabeledData
from symglass.search.short.responses import get_training_rows
from symglass.selection.criteria import Ranking
from symglass.selection.validator import Candidate, Validator

# If a candidate's validation error is below this multiple of the process's, as an exact law's is, skip distillation.
MIN_ERROR_RATIO = 0.7
# No search selected the additive model or the user's formula. If the error of either is below this multiple, larger
# models are excluded. It exceeds 1 because leave-one-out validation trains the process on more rows than a fold has.
SUFFICIENT_ERROR_RATIO = 1.1
# Multiplies the complexity penalty, because the synthetic rows already remove most of the gain from fitting noise.
PENALTY_FACTOR = 0.5


def _label_synthetic_glasses(
    reference: PseudoLabeledData, candidates: list[Candidate], validator: Validator
) -> PseudoLabeledData:
    """Average the process's prediction and the candidates' median, with their difference clipped."""
    builder, train_indices = validator.builder, validator.problem.train_indices
    glasses, labels, matrix = reference.glasses, reference.y.copy(), builder.build_matrix_for(reference.glasses)
    predictions = np.ma.masked_invalid([predict_model(candidate.model, builder, matrix) for candidate in candidates])
    max_difference = 0.5 * validator.matrix.y.std()
    labels += 0.5 * np.ma.filled((np.ma.median(predictions, axis=0) - labels).clip(-max_difference, max_difference), 0)
    return PseudoLabeledData(glasses, labels, train_indices, weight=1.0, huber_scale_factor=3.0)


def rank_by_gp_distillation(
    candidates: list[Candidate], user_indices: list[int], validator: Validator, executor: ThreadExecutor
) -> Ranking | None:
    """Return None if distillation does not apply. The candidates at `user_indices` are not refitted."""
    builder, problem, y = validator.builder, validator.problem, validator.matrix.y
    has_tables = len(problem.builder.weightings) > 1
    # A formula in descriptors is meant to extrapolate to components that the process has no data for.
    if not (builder.policy.gp_distillation and has_tables and y.std()) or problem.required_leaves:
        return None
    rows = get_training_rows(problem)
    errors = np.array([np.abs(candidate.validation_predictions - y).mean() for candidate in candidates])
    error_ratios = errors / np.abs(rows.reference_residuals).mean()
    with np.errstate(divide="ignore"):  # an exact fit has zero error
        costs = np.log(error_ratios) + list(map(validator.compute_penalty, candidates))
    if costs.min() < np.log(MIN_ERROR_RATIO):
        return None
    models, sizes = [candidate.model for candidate in candidates], [candidate.size for candidate in candidates]
    additive_indices = [i for i, model in enumerate(models) if model.expr.node_count == model.table_count == 1]
    if size_limits := [sizes[i] for i in additive_indices + user_indices if error_ratios[i] < SUFFICIENT_ERROR_RATIO]:
        return Ranking.from_costs(candidates, np.where(np.array(sizes) <= max(size_limits), costs, np.inf))
    pseudo_labels = _label_synthetic_glasses(rows.pseudo_labels, candidates, validator)
    matrix = pseudo_labels.build_matrix(builder)

    def refit_candidate(candidate: Candidate) -> tuple[Candidate, float]:
        if candidates.index(candidate) in user_indices:
            return candidate, np.inf
        options = pseudo_labels.adjust_solver_options(candidate.solver_options)
        model, result = refit_model(candidate.model, builder, matrix, options, 20, 3e-4)
        if not (np.isfinite(result.loss) and validator.passes_probes(model)):
            return candidate, np.inf
        cost = np.log(result.loss) + PENALTY_FACTOR * validator.compute_penalty(candidate)
        return replace(candidate, model=model, pseudo_labels=pseudo_labels), cost

    refits, refit_costs = zip(*executor.map(refit_candidate, candidates))
    return Ranking.from_costs(list(refits), np.array(refit_costs)) if np.isfinite(refit_costs).any() else None
