"""The gated equations of a wide glass family, which are searched for apart from the engine's front."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from symglass.core.arrays import BoolArray, FloatArray, IntArray
from symglass.core.context import RunContext
from symglass.core.executor import ThreadExecutor
from symglass.core.text import format_count
from symglass.data.splits import FINAL_FIT_CLAUSE, Split
from symglass.discovery.options import SearchOptions
from symglass.equation.glasses import Glasses
from symglass.equation.model import Equation
from symglass.equation.scope import Scope
from symglass.expression.tree import LeafType
from symglass.regression.design_matrix import DesignMatrixBuilder
from symglass.regression.equation_builder import RunMetadata, assemble_equation, build_fitted_scope
from symglass.regression.probes import satisfies_trends
from symglass.search.protocol import MAX_COMPACT_COEFFICIENTS, Problem
from symglass.search.sparse_gates.conversion import GatedModel, convert_to_model
from symglass.search.sparse_gates.objective import GatedFit
from symglass.search.sparse_gates.search import NETWORK_COUNT, Distillation, GatedSearch, create_search, scale_count
from symglass.search.sparse_gates.terms import complete_descriptors
from symglass.selection.validator import Candidate

MIN_NUMBERS = 10  # below this, the engine's formulas use their numbers better
REQUIRED_OPERATORS = frozenset({"add", "mul", "div", "square", "sqrt"})
FINAL_SEARCH_CLAUSE = "the final equation repeats both on all rows, so the error is that of the method"
MIN_SECONDS = 5  # the search would overrun a shorter `time` several times
SECONDS_PER_EFFORT = 10  # converts a `time`
MAX_NOISE_LIMITED_RATIO = 2.5  # of the validation error to the training error
ENGINE_EFFORT_FRACTION, ENGINE_TIME_SHARE, ENGINE_TABLE_COUNT = 0.1, 0.4, 3

type GatedRun = tuple[GatedSearch, Distillation]


class GatedResult(NamedTuple):
    candidate: Candidate  # its validation predictions come from the search on the problem's training rows
    final_model: GatedModel  # from the search on all rows
    scope: Scope
    test_predictions: FloatArray
    is_noise_limited: bool  # false if the form fits its rows far better than it predicts others


def _is_applicable(problem: Problem, options: SearchOptions) -> bool:
    """Another engine is chosen for its own formulas, and the gated form has units and hundreds of nodes."""
    is_constrained = options.features == "physical" or options.dimensionless or options.max_nodes is not None
    return (
        problem.builder.policy.is_wide_family
        and options.engine == "native"
        and not is_constrained
        and REQUIRED_OPERATORS.issubset(problem.operators)
        and problem.max_coefficients >= MIN_NUMBERS
        and (options.time or np.inf) >= MIN_SECONDS
    )


def find_supported_rows(glasses: Glasses, split: Split) -> BoolArray:
    """Return the mask of the test rows without a component or a level that no training row has."""
    is_supported = ~glasses.fractions[split.test][:, ~glasses.fractions[split.train].any(axis=0)].any(axis=1)
    for labels in glasses.categories.values():
        is_supported &= np.isin(labels[split.test], labels[split.train])
    return np.asarray(is_supported)


def _predict_test_rows(search: GatedSearch, fit: GatedFit, split: Split) -> FloatArray:
    """Predict NaN for a row that the equation would refuse."""
    return np.where(find_supported_rows(search.dataset.glasses, split), search.predict_rows(fit, split.test), np.nan)


def _satisfies_constraints(gated_model: GatedModel, scope: Scope, problem: Problem) -> bool:
    model, builder = gated_model.model, problem.builder
    if problem.trends:
        builder = DesignMatrixBuilder.from_models(builder.dataset, scope, builder.policy, [model])
        if not satisfies_trends(model, builder, dict(problem.trends)):
            return False
    return problem.uses_required_leaves(model.expr)


def _describe_method(search: GatedSearch, model: GatedModel, scope: Scope, is_short: bool) -> tuple[str, ...]:
    network_count = scale_count(NETWORK_COUNT, search.effort)
    networks = format_count(network_count, "neural network")
    teacher = f"a weighted mean of a Gaussian process and of {networks}" * bool(network_count)
    tables = [scope.tables[name] for name in model.model.expr.get_names(LeafType.AVG)]
    return (
        "The form is a sum of gated terms h/√(1 + g²), in which each of h and g is linear in means of descriptors "
        "and in single mole fractions.",
        f"It was fitted with a pseudo-Huber loss to measured and synthetic compositions, labeled by "
        f"{teacher or 'a Gaussian process'} fitted to the same rows.",
        "The coefficients with the least effect on that loss were pruned during gradient descent.",
        *[
            "An L1 penalty, backward elimination and exchanges of terms reduced it to at most "
            f"{search.max_short_numbers} coefficients, and insignificant ones were then removed while the loss stayed "
            "within a limit."
        ]
        * is_short,
        *["Where a descriptor has no value for a component, that of the most similar component is used."]
        * any(entry.status == "convention" for table in tables for entry in table.entries.values()),
        "Standard errors use the measured rows only, and do not account for the selection of terms.",
    )


def _collect_result(
    runs: list[GatedRun], index: int, splits: list[Split], problem: Problem, scope: Scope
) -> GatedResult:
    """Return the form at `index` of the last of `runs`, scored by its counterparts from the runs on `splits`."""
    test_predictions = np.full(len(problem.builder.dataset), np.nan)
    for split, (search, distillation) in zip(splits, runs):
        test_predictions[split.test] = _predict_test_rows(search, distillation.fits[index], split)
    search, (fits, validation) = runs[0 if len(splits) == 1 else -1]
    fitted_values, y = search.predict_rows(fits[index], search.indices), search.dataset.y[search.indices]
    validation_predictions = validation.estimate_predictions(fitted_values, y)
    model = convert_to_model(runs[-1][0], runs[-1][1].fits[index], scope)
    methods = _describe_method(search, model, scope, is_short=index == 0)
    candidate = Candidate(model.model, problem.solver_options, validation_predictions, methods=methods)
    training_error, validation_error = np.abs(np.array([fitted_values, validation_predictions]) - y).mean(axis=1)
    is_noise_limited = bool(validation_error < MAX_NOISE_LIMITED_RATIO * training_error)
    return GatedResult(candidate, model, scope, test_predictions, is_noise_limited)


def find_gated_results(
    problem: Problem, splits: list[Split], options: SearchOptions, executor: ThreadExecutor, context: RunContext
) -> dict[Candidate, GatedResult]:
    """Return the forms that apply and satisfy the constraints. Each of `splits` has its own search."""
    if not _is_applicable(problem, options) or context.is_cancelled:
        return {}
    context.monitor.progress("Distilling gated equations")
    dataset, max_numbers = problem.builder.dataset, problem.max_coefficients
    descriptors = complete_descriptors(problem.builder.scope, dataset.glasses.components)
    scope = Scope(inputs=dataset.inputs, tables=descriptors)
    effort = options.time / SECONDS_PER_EFFORT if options.time else options.effort

    def run_search(indices: IntArray) -> GatedRun:
        search = create_search(dataset, indices, descriptors, max_numbers, effort, lambda: context.is_cancelled)
        return search, search.distill_forms()

    runs = executor.map(run_search, [*(split.train for split in splits), np.arange(len(dataset))])
    results = [_collect_result(runs, index, splits, problem, scope) for index in range(len(runs[0][1].fits))]
    return {item.candidate: item for item in results if _satisfies_constraints(item.final_model, scope, problem)}


def reduce_engine_budget(
    problems: list[Problem], options: SearchOptions, results: Mapping[Candidate, GatedResult]
) -> tuple[list[Problem], SearchOptions]:
    """Where noise limits the gated forms, no large formula is better, so the engine only supplies small ones."""
    if not results or problems[-1].trends or not all(result.is_noise_limited for result in results.values()):
        return problems, options
    limit = ENGINE_TABLE_COUNT * len(problems[-1].builder.dataset.glasses.components) + MAX_COMPACT_COEFFICIENTS
    problems = [
        replace(item, effort=ENGINE_EFFORT_FRACTION * item.effort, max_coefficients=min(item.max_coefficients, limit))
        for item in problems
    ]
    return problems, options.model_copy(update={"time": options.time and ENGINE_TIME_SHARE * options.time})


def build_gated_equation(
    result: GatedResult, metadata: RunMetadata, test_predictions: FloatArray, interval_predictions: FloatArray
) -> Equation:
    """Round the final model and name its sums. A refit to the measured rows alone would undo the distillation."""
    model, units, expr, features = result.final_model
    builder = DesignMatrixBuilder.from_models(metadata.dataset, result.scope, metadata.policy, [model])
    scope = build_fitted_scope(model, units, builder, result.candidate.solver_options)
    split = metadata.split.replace(FINAL_FIT_CLAUSE, FINAL_SEARCH_CLAUSE)
    metadata = replace(metadata, split=split, methods=(*metadata.methods, *result.candidate.methods))
    scope = scope.model_copy(update={"features": features})
    return assemble_equation(expr, scope, metadata, test_predictions, interval_predictions)
