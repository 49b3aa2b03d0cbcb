"""Building the Pareto front of size against validation loss from an engine's proposals, and choosing a model."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from symglass.core.errors import OptionError, SymglassError
from symglass.core.executor import ThreadExecutor
from symglass.regression.complexity import EXACT_FIT_TOLERANCE, compute_complexity_penalty
from symglass.regression.fitting import refit_model
from symglass.regression.model import Model
from symglass.search.pareto import select_finalists, select_pareto_points
from symglass.search.protocol import Problem
from symglass.selection.criteria import compute_penalized_losses, rank_by_validation
from symglass.selection.gp_distillation import rank_by_gp_distillation
from symglass.selection.validator import Candidate, Validator, fix_redundant_scales

MAX_FRONT_SIZE = 8
MAX_SCREENING_ROWS = 10_000


@dataclass(frozen=True)
class ParetoFront:
    candidates: list[Candidate]
    accurate: Candidate
    user_candidates: list[Candidate]  # those of the user's formulas


def _screen_proposals(proposals: list[Model], problem: Problem) -> list[Model]:
    """Return `proposals`, reduced by training loss and size if they far exceed `problem.finalist_count`."""
    builder, stride = problem.builder.with_models(*proposals), -(-len(problem.train_indices) // MAX_SCREENING_ROWS)
    matrix = builder.build_matrix(problem.train_indices[::stride])
    models = [fix_redundant_scales(model, builder, matrix) for model in proposals]
    models = list(filter(problem.is_within_number_limit, models))
    if proposals and not models:
        raise OptionError("The search found no formula within `max_coefficients`, which counts numbers in features.")
    if len(models) <= 1.5 * problem.finalist_count:
        return models
    losses = [refit_model(model, builder, matrix, problem.solver_options, iterations=0)[1].loss for model in models]
    node_counts, coefficient_counts = np.array([(model.expr.node_count, model.free_mask.sum()) for model in models]).T
    costs = np.log(np.maximum(losses, EXACT_FIT_TOLERANCE * matrix.y.std()))
    costs += compute_complexity_penalty(node_counts, coefficient_counts, len(matrix.y))
    return [models[index] for index in select_finalists(node_counts, coefficient_counts, costs, problem.finalist_count)]


def _tune_shrinkage(candidates: list[Candidate], validator: Validator, executor: ThreadExecutor) -> list[Candidate]:
    """Try the policy's shrinkage grid on the two best models with tables, and on the additive model."""
    policy = validator.builder.policy
    table_candidates = [candidate for candidate in candidates if candidate.model.table_count]
    if not table_candidates or not policy.shrinkage_grid:
        return candidates
    order = np.argsort(compute_penalized_losses(table_candidates, validator).mean(axis=1), kind="stable")
    bases = [table_candidates[index] for index in order[:2]]
    bases += [item for item in table_candidates if item.model.expr.node_count == 1]
    for base in dict.fromkeys(bases[: 1 if len(validator.matrix.y) > policy.max_rows_for_full_validation else None]):
        options = base.solver_options
        grid = [options._replace(shrinkage=options.shrinkage * factor) for factor in policy.shrinkage_grid]
        variants = [base, *filter(None, executor.map(partial(validator.validate_model, base.model), grid))]
        losses = compute_penalized_losses(variants, validator).mean(axis=1)
        candidates[candidates.index(base)] = variants[losses.argmin()]
    return candidates


def select_models(proposals: list[Model], problem: Problem, executor: ThreadExecutor) -> ParetoFront:
    """Validate and rank `proposals`. The user's initial models always stay on the front, without distillation."""
    models, first_row = _screen_proposals(proposals, problem), problem.builder.build_matrix(problem.train_indices[:1])
    user_models = [fix_redundant_scales(model, problem.builder, first_row) for model in problem.fit_initial_models()]
    validator = Validator.from_problem(problem, [*models, *user_models])
    unique_models = {model.expr: model for model in map(validator.simplify_model, models + user_models)}
    models = sorted(unique_models.values(), key=lambda model: -len(model.theta))
    results = executor.map(partial(validator.validate_model, options=problem.solver_options), models)
    candidates = _tune_shrinkage(list(filter(None, results)), validator, executor)
    if not candidates:
        raise SymglassError("The search found no formula that is defined on all rows.")
    candidates.sort(key=lambda candidate: candidate.size)
    user_exprs = [validator.simplify_model(model).expr for model in user_models]
    user_indices = [index for index, candidate in enumerate(candidates) if candidate.model.expr in user_exprs]
    ranking = rank_by_gp_distillation(candidates, user_indices, validator, executor)
    candidates, costs, chosen_index, compact_index = ranking or rank_by_validation(candidates, validator)
    front_indices = select_pareto_points(np.array([item.size for item in candidates]), costs, MAX_FRONT_SIZE)
    front = [candidates[index] for index in sorted({*front_indices, chosen_index, compact_index, *user_indices})]
    return ParetoFront(front, candidates[chosen_index], [candidates[index] for index in user_indices])
