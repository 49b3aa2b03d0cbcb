"""The phases of a search: baseline models, forward selection, seed models, and evolution."""

from collections.abc import Iterator

from symglass.core.executor import ThreadExecutor
from symglass.expression.tree import LeafType
from symglass.kernels.background import compile_in_background, compile_kernel, is_cached
from symglass.kernels.constraints import compute_free_mask, satisfies_constraints
from symglass.kernels.least_squares import minimize_loss
from symglass.regression.model import Model
from symglass.search.native import initialization
from symglass.search.native.forward_selection import choose_sequences, run_forward_selection
from symglass.search.native.generation import Offspring
from symglass.search.native.genome import from_model
from symglass.search.native.rewrite_rules import simplify_tree
from symglass.search.native.sparse_regression import MAX_COLUMN_COUNT, LawSearch
from symglass.search.native.state import SearchState
from symglass.search.native.variation import mutate_tree
from symglass.search.protocol import EngineSettings, InfeasibleSearchError, Problem, SearchStep
from symglass.search.skeletons.scheduling import add_skeleton_search

MAX_ITERATIONS_AFTER_EXACT_FIT = 15  # these can only find a shorter formula
MAX_FORWARD_LOSS_RATIO = 1.1


def run_search(problem: Problem, executor: ThreadExecutor) -> Iterator[SearchStep]:
    EngineSettings.from_problem(problem)  # This engine has no settings, so any key is an error.
    state = SearchState(problem, executor)
    _compile_kernels(state)
    try:
        yield from _run_phases(state)
    finally:
        for task in state.pending_tasks:
            task.cancel()


def _compile_kernels(state: SearchState) -> None:
    """On the first run, compile the solver and the other kernels in parallel, which take about equally long."""
    if is_cached(minimize_loss):
        return
    model = initialization.build_baseline_model(state.problem, state.builder.weightings[0], state.matrix.y)
    program, theta, free_mask = state.builder.compile_model(model)
    tree, matrix, options = from_model(model, state.builder), state.matrix, state.problem.solver_options
    with compile_in_background(minimize_loss, program, theta, free_mask, matrix, options, 0, 0.0):
        compile_kernel(mutate_tree, state.primitives, matrix, tree, tree)
        compile_kernel(simplify_tree, tree, matrix.weightings.width)
        compile_kernel(compute_free_mask, program, theta, matrix)
        compile_kernel(satisfies_constraints, program, theta, state.context.probes)


def _run_phases(state: SearchState) -> Iterator[SearchStep]:
    problem, y = state.problem, state.matrix.y
    models = [initialization.build_baseline_model(problem, weighting, y) for weighting in state.builder.weightings]
    baselines = state.executor.map(state.fit_model, models)
    step, seed_steps = state.add_offspring(baselines), _add_seed_models(state)
    if not state.archive.trees:
        # No baseline is feasible, and the first step needs a proposal, so the seed models run first.
        state.add_models(initialization.build_proportional_models(problem))
        *_, step = seed_steps
    if not state.archive.trees:
        raise InfeasibleSearchError
    yield step

    additive_fits = (fit for fit, leaf in zip(baselines, state.builder.weightings) if leaf.op == LeafType.AVG)
    if additive_fit := next(additive_fits, None):
        if state.policy.gated_forward_selection and (model := initialization.build_additive_with_inputs(problem, y)):
            extended_fit = state.fit_model(model)
            additive_fit = extended_fit if len(extended_fit.losses) else additive_fit
            yield state.add_offspring([extended_fit])
        yield from run_forward_selection(state, additive_fit, choose_sequences(state))
    yield from seed_steps
    yield from add_skeleton_search(state, _run_evolution(state, additive_fit))


def _add_seed_models(state: SearchState) -> Iterator[SearchStep]:
    """Add the user's formulas and the amplitude models, then the results of sparse regression within the budget."""
    problem, y = state.problem, state.matrix.y
    yield state.add_models(problem.fit_initial_models() + initialization.build_amplitude_models(problem, y))
    batches = _generate_laws(state)
    while (state.work < state.budget or not state.archive.trees) and (models := next(batches, None)) is not None:
        yield state.add_models(models)


def _generate_laws(state: SearchState) -> Iterator[list[Model]]:
    builder, matrix, dimensions = state.builder, state.matrix, state.context.dimensions
    indices = [index for index, leaf in enumerate(builder.columns) if leaf.op == LeafType.COLUMN]
    if builder.dataset.glasses.components or not 0 < len(indices) <= MAX_COLUMN_COUNT:
        return
    order = state.rng.permutation(len(matrix.y))
    leaves, columns = [builder.columns[index] for index in indices], matrix.columns[indices][:, order]
    dimensions = dimensions._replace(columns=dimensions.columns[indices])
    search = LawSearch(leaves, columns, matrix.y[order], dimensions, state.problem.operators)
    yield from search.generate_proposals(state.problem.max_nodes)


def _run_evolution(state: SearchState, additive_fit: Offspring | None) -> Iterator[SearchStep]:
    """Run generations until the budget is used, and repeat forward selection while it is competitive."""
    remaining_iterations = MAX_ITERATIONS_AFTER_EXACT_FIT
    while state.work < state.budget and (remaining_iterations := remaining_iterations - state.archive.has_exact_fit):
        # Forward selection is nonlinear only in the composition, so it is less accurate if other inputs are nonlinear.
        if additive_fit and state.forward_loss < MAX_FORWARD_LOSS_RATIO * state.archive.losses.min():
            sequences = choose_sequences(state) + choose_sequences(state)
            yield from run_forward_selection(state, additive_fit, sequences, align_ends=True)
        else:
            if not state.pending_tasks:
                state.start_generation()
            yield state.finish_generation()
