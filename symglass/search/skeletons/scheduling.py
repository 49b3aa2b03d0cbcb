"""Alternating the skeleton search with the native engine's evolution, on a dataset without a composition."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np

from symglass.expression.tree import LeafType
from symglass.kernels.constraints import satisfies_constraints
from symglass.regression.fitting import refit_model
from symglass.regression.model import Model
from symglass.search.native.state import SearchState
from symglass.search.protocol import ARITHMETIC_OPERATORS, SearchStep
from symglass.search.skeletons.search import SkeletonSearch

# The skeleton search's work per unit of the evolution's, by column count. A neighborhood grows with that count.
WORK_RATIOS = {1: 2.0, 2: 2.0, 3: 1.0, 4: 0.5, 5: 0.25, 6: 0.25}
# Per unit of that ratio, the work that precedes the evolution. It may exceed a small dataset's budget.
INITIAL_WORK = 2e8
FULL_INITIAL_EFFORT = 0.4  # that of one fold by default
PROPOSAL_COUNT = 16
MAX_CONSTANT = 1e60  # the variance of a much larger one would overflow
GENERATIONS_AFTER_EXACT_FIT = 3


def _refit_within_constraints(state: SearchState, model: Model) -> tuple[Model, float]:
    """Units are not checked, because a reference scale of two nodes repairs each power of a column with a unit."""
    problem, expr = state.problem, model.expr
    if expr.node_count + 2 * sum(node.op == "pow" for node in expr.walk()) > problem.max_nodes:
        return model, np.inf
    model, result = refit_model(model, state.builder, state.matrix, problem.solver_options, 5)
    is_valid = satisfies_constraints(*state.builder.compile_model(model)[:2], state.context.probes)
    return model, result.loss if is_valid and np.abs(model.theta).max() < MAX_CONSTANT else np.inf


def _create_search(state: SearchState) -> SkeletonSearch | None:
    problem, builder, matrix = state.problem, state.builder, state.matrix
    is_restricted = problem.dimensionless or problem.required_leaves or {*ARITHMETIC_OPERATORS} - {*problem.operators}
    indices = [i for i, leaf in enumerate(builder.columns) if leaf.op == LeafType.COLUMN and np.ptp(matrix.columns[i])]
    if builder.dataset.glasses.components or is_restricted or len(indices) not in WORK_RATIOS:
        return None
    leaves, matrix = [builder.columns[i] for i in indices], matrix._replace(columns=matrix.columns[indices])
    refit = partial(_refit_within_constraints, state)
    return SkeletonSearch(leaves, matrix, problem.max_coefficients, refit, problem.seed)


def _can_continue(state: SearchState, search: SkeletonSearch) -> bool:
    return bool(search.remaining_steps) and not state.problem.should_stop()


def _run_together(state: SearchState, search: SkeletonSearch, evolution: Iterator[SearchStep]) -> Iterator[SearchStep]:
    """Run each step of `search` in the thread pool, while the evolution catches up with its share of the work."""
    ratio = WORK_RATIOS[len(search.leaves)]
    max_work = (state.budget - state.work) * ratio / (1 + ratio)
    state.work += min(search.work, max_work)
    work_limit = state.work
    while search.work < max_work and _can_continue(state, search):
        if search.has_exact_fit or state.archive.has_exact_fit:
            return
        previous_work = search.work
        (task,) = state.executor.submit_all(SkeletonSearch.run_step, [search])
        while state.work < work_limit and not state.problem.should_stop() and next(evolution, None):
            pass
        task.result()
        work = min(search.work, max_work) - previous_work
        state.work += work
        work_limit += work * (1 + 1 / ratio)
        yield state.add_offspring([])


def _run_steps(state: SearchState, search: SkeletonSearch, evolution: Iterator[SearchStep]) -> Iterator[SearchStep]:
    initial_work = WORK_RATIOS[len(search.leaves)] * INITIAL_WORK * min(1.0, state.problem.effort / FULL_INITIAL_EFFORT)
    while search.work < initial_work and _can_continue(state, search):
        search.run_step()
        yield state.add_offspring([])
    yield from _run_together(state, search, evolution)
    while search.has_exact_fit and _can_continue(state, search):
        search.run_step()
        yield state.add_offspring([])
    if search.has_exact_fit:
        # Evolution can shorten the law with an operator or a fixed constant that no skeleton has.
        yield state.add_models(search.build_models(PROPOSAL_COUNT))
        evolution = islice(evolution, GENERATIONS_AFTER_EXACT_FIT)
    yield from evolution


def add_skeleton_search(state: SearchState, evolution: Iterator[SearchStep]) -> Iterator[SearchStep]:
    """Yield the steps of both searches, each with the proposals of both."""
    if state.archive.has_exact_fit or not (search := _create_search(state)):
        yield from evolution
        return

    def get_proposals() -> list[Model]:
        return state.get_proposals() + search.build_models(PROPOSAL_COUNT)

    for step in _run_steps(state, search, evolution):
        evaluation_count = step.evaluation_count + search.evaluation_count
        yield step._replace(evaluation_count=evaluation_count, get_proposals=get_proposals)
