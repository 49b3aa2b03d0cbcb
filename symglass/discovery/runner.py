"""Running an engine on the problem of each fold, and selecting among its proposals."""

from collections.abc import Iterator
from dataclasses import replace
from time import monotonic
from typing import NamedTuple

import numpy as np
from joblib import delayed

from symglass.core.context import RunContext
from symglass.core.errors import SymglassError
from symglass.core.executor import ThreadExecutor, open_executor
from symglass.core.jobs import is_cluster_backend, run_jobs
from symglass.discovery.options import SearchOptions
from symglass.expression.tree import LeafType
from symglass.search.protocol import InfeasibleSearchError, Problem, SearchStep
from symglass.search.registry import load_engine
from symglass.search.required_forms import REQUIRED_FORM_METHODS, enumerate_required_forms
from symglass.selection.model_selection import ParetoFront, select_models

# The fraction of the `time` budget for the engine. The remainder is for validation.
ENGINE_TIME_FRACTION = 0.75


class SearchResult(NamedTuple):
    front: ParetoFront
    note: str
    is_interrupted: bool


def _start_search(search: Iterator[SearchStep], problem: Problem) -> SearchStep:
    try:
        return next(search)
    except InfeasibleSearchError:
        if not problem.required_leaves or problem.dimensionless:
            raise
        # A finished step without proposals leaves the problem to the enumerated forms.
        return SearchStep(1.0, 0, list)


def _advance_searches(
    problems: list[Problem], options: SearchOptions, executor: ThreadExecutor, context: RunContext
) -> list[SearchStep]:
    """Return each search's last step. They advance round-robin, so that all have equal progress when stopped."""
    context.monitor.progress("Starting (if it is the first run, compiling takes about 15 s)")
    deadline = np.inf

    def should_stop() -> bool:
        return context.is_cancelled or monotonic() >= deadline

    run_search = load_engine(options.engine)
    searches = [run_search(replace(problem, should_stop=should_stop), executor) for problem in problems]
    steps, start_time = list(map(_start_search, searches, problems)), monotonic()
    deadline = start_time + ENGINE_TIME_FRACTION * (options.time or np.inf)
    while not context.is_cancelled:
        progress = float(np.mean([step.progress for step in steps]))
        if options.time:
            progress = (monotonic() - start_time) / (ENGINE_TIME_FRACTION * options.time)
        if progress >= 1:
            break
        evaluation_count = sum(step.evaluation_count for step in steps)
        context.monitor.progress("Searching", progress, f"{evaluation_count:,} formulas tried")
        next_steps = [next(search, None) if step.progress < 1 else None for search, step in zip(searches, steps)]
        if not any(next_steps):
            break
        steps = [next_step or step._replace(progress=1.0) for next_step, step in zip(next_steps, steps)]
    return steps


def _has_only_admissible_forms(problem: Problem, options: SearchOptions) -> bool:
    """Return whether the one required descriptor distinguishes a few substituents, and no search is specified.

    The enumerated forms then replace the engine, whose forms differ by seed in just the shape that is extrapolated.
    """
    leaf_types = [[leaf.op for leaf in leaves] for leaves in problem.required_leaves]
    is_specified = options.engine != "native" or options.settings or options.formula or options.dimensionless
    has_tables = len(problem.builder.weightings) > 1
    return leaf_types == [[LeafType.AVG_MODIFIER]] and not (is_specified or problem.trends or has_tables)


def _select_required_forms(problem: Problem, executor: ThreadExecutor) -> ParetoFront:
    try:
        front = select_models(enumerate_required_forms(problem), replace(problem, is_monotonic=True), executor)
    except SymglassError:
        raise InfeasibleSearchError from None
    candidates = [replace(candidate, methods=REQUIRED_FORM_METHODS) for candidate in front.candidates]
    return ParetoFront(candidates, candidates[front.candidates.index(front.accurate)], [])


def _select_proposals(step: SearchStep, problem: Problem, executor: ThreadExecutor) -> ParetoFront:
    """If no proposal of the engine is valid and uses the required leaves, select among the enumerated forms."""
    try:
        return select_models(step.get_proposals(), problem, executor)
    except SymglassError:
        if not problem.required_leaves or problem.dimensionless:
            raise
        return _select_required_forms(problem, executor)


def _search_locally(
    problems: list[Problem], options: SearchOptions, executor: ThreadExecutor, context: RunContext
) -> list[SearchResult]:
    if _has_only_admissible_forms(problems[0], options):
        context.monitor.progress("Fitting the admissible forms")
        return [SearchResult(_select_required_forms(problem, executor), "", False) for problem in problems]
    steps, is_interrupted = _advance_searches(problems, options, executor, context), context.is_cancelled
    context.monitor.progress("Validating")
    fronts = [_select_proposals(step, problem, executor) for step, problem in zip(steps, problems)]
    return [SearchResult(front, step.note, is_interrupted) for front, step in zip(fronts, steps)]


def _search_on_worker(problem: Problem, options: SearchOptions) -> SearchResult:
    with open_executor(1) as executor:
        return _search_locally([problem], options, executor, RunContext())[0]


def run_searches(
    problems: list[Problem], options: SearchOptions, executor: ThreadExecutor, context: RunContext
) -> list[SearchResult]:
    """On a cluster, each problem is a job. Otherwise they share `executor`, which avoids starting processes."""
    if len(problems) == 1 or not is_cluster_backend():
        return _search_locally(problems, options, executor, context)
    # A worker cannot return intermediate results, so these jobs ignore cancellation.
    jobs = [delayed(_search_on_worker)(problem, options.split_time(len(problems))) for problem in problems]
    return list(run_jobs(jobs, None, RunContext()))
