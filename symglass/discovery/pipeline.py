"""The discovery pipeline: search, select, score on held-out rows, and build the equations."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from symglass.core.arrays import FloatArray
from symglass.core.context import RunContext
from symglass.core.executor import open_executor
from symglass.data.dataset import Dataset
from symglass.data.splits import Split, make_scoring_splits
from symglass.discovery.literature import add_literature
from symglass.discovery.options import SearchOptions
from symglass.discovery.problems import build_problems, build_search_space, get_target_bounds
from symglass.discovery.result import Result
from symglass.discovery.runner import run_searches
from symglass.discovery.temperature_law import discover_law, uses_law
from symglass.discovery.wide_family import build_gated_equation, find_gated_results, reduce_engine_budget
from symglass.equation.model import Equation
from symglass.equation.scope import Scope
from symglass.regression.design_matrix import DesignMatrixBuilder
from symglass.regression.diagnostics import collect_fit_warnings, describe_unscored_rows
from symglass.regression.equation_builder import RunMetadata, build_equation
from symglass.regression.fit_description import describe_final_fit
from symglass.regression.fitting import predict_held_out
from symglass.regression.naming import assign_names_and_units
from symglass.regression.snapping import snap_constants
from symglass.search.protocol import Problem
from symglass.selection.gated_shortlist import add_to_shortlist
from symglass.selection.shortlist import Shortlist, build_shortlist
from symglass.selection.validator import Candidate


def _predict_test_rows(
    candidate: Candidate, fronts: list[Shortlist], splits: list[Split], builder: DesignMatrixBuilder, is_short: bool
) -> FloatArray:
    """Predict each split's test rows with its counterpart of `candidate`, which is in `fronts[-1]`."""
    predictions = np.full(len(builder.dataset), np.nan)
    for split, front in zip(splits, fronts):
        model = (candidate if front is fronts[-1] else front.find_counterpart(fronts[-1], candidate, is_short)).model
        predictions[split.test] = predict_held_out(model, builder.with_models(model), *split)
    return predictions


def _add_validation_predictions(test_predictions: FloatArray, candidate: Candidate, problem: Problem) -> FloatArray:
    """Return `test_predictions`, plus the validation predictions of a single split, to calibrate the interval.

    The validation rows influenced the selection, so their residuals are scaled up towards the held-out ones.
    """
    predictions, train_indices, y = test_predictions.copy(), problem.train_indices, problem.builder.dataset.y
    if np.isnan(test_predictions[train_indices]).all():
        residuals = candidate.validation_predictions - y[train_indices]
        test_errors = np.abs(test_predictions - y)[np.isfinite(test_predictions)]
        error_ratio = test_errors.mean() / (np.abs(residuals).mean() or 1) if len(test_errors) else 1
        factor = problem.builder.policy.validation_error_factor
        predictions[train_indices] = y[train_indices] + residuals * factor * np.sqrt(max(error_ratio, 1))
    return predictions


def _finalize_candidate(
    candidate: Candidate, test_predictions: FloatArray, problem: Problem, metadata: RunMetadata
) -> Equation:
    builder, model, options = problem.builder, candidate.model, candidate.solver_options
    if not builder.dataset.glasses.components:
        model = snap_constants(model, builder, options)
    pseudo_labels = candidate.pseudo_labels
    methods = (*metadata.methods, *candidate.methods, *describe_final_fit(model, builder, options, pseudo_labels))
    model, unit_solution = assign_names_and_units(model, builder.scope, builder.dataset.target)
    interval_predictions = _add_validation_predictions(test_predictions, candidate, problem)
    metadata = replace(metadata, methods=methods, stability=candidate.stability)
    return build_equation(
        model, unit_solution, options, metadata, test_predictions, interval_predictions, pseudo_labels
    )


def discover_equation(
    dataset: Dataset, scope: Scope, options: SearchOptions, context: RunContext, include_front: bool = True
) -> Result:
    """Without `include_front`, only the selected equation is refitted and built."""
    if uses_law(dataset, options):
        return discover_law(dataset, scope, options, context)
    builder, initial_models = build_search_space(dataset, scope, options)
    dataset, policy, all_indices = builder.dataset, builder.policy, np.arange(len(builder.dataset))
    context.report_notes(dataset.notes)
    splits, description = make_scoring_splits(dataset, True) if options.holdout else ([], "No rows were held out.")
    # With a single split, its search also gives the final equations. Otherwise one more search uses all rows.
    train_sets = [split.train for split in splits] + [all_indices] * (len(splits) != 1)
    with threadpool_limits(1):  # BLAS's summation order depends on its thread count
        literature = add_literature(build_problems(builder, initial_models, train_sets, options), options, context)
    problems = literature.problems
    problem, bounds = problems[-1], get_target_bounds(options, dataset.target)
    with context.cancel_on_interrupt(), open_executor(options.threads) as executor:
        gated_results = find_gated_results(problem, splits, options, executor, context)
        searches = run_searches(*reduce_engine_budget(problems, options, gated_results), executor, context)
        context.monitor.progress("Enumerating short forms")
        fronts = [
            build_shortlist(search.front, fold_problem, is_final=fold_problem is problem)
            for search, fold_problem in zip(searches, problems)
        ]
        if gated_results:
            fronts[-1] = add_to_shortlist(fronts[-1], [*gated_results], searches[-1].front.user_candidates, problem)
        if not include_front:
            selected = getattr(fronts[-1], options.select)
            fronts[-1] = Shortlist({selected: fronts[-1].number_counts[selected]}, selected, selected)
        search, front, candidates = searches[-1], fronts[-1], fronts[-1].candidates
        context.monitor.progress("Refitting and rounding")
        settings = options.to_record_settings() | ({"interrupted": "yes"} if search.is_interrupted else {})
        metadata = RunMetadata(
            dataset, builder.scope, policy, options.engine, options.seed, description, settings, bounds, problem.trends
        )

        def score_candidate(candidate: Candidate) -> tuple[Equation, FloatArray]:
            if gated := gated_results.get(candidate):
                test_predictions = np.clip(gated.test_predictions, *bounds)
                interval_predictions = _add_validation_predictions(test_predictions, candidate, problem)
                return build_gated_equation(gated, metadata, test_predictions, interval_predictions), test_predictions
            test_predictions = np.clip(
                _predict_test_rows(candidate, fronts, splits, builder, options.select == "short"), *bounds
            )
            equation = _finalize_candidate(candidate, test_predictions, problem, metadata)
            return literature.disclose_use(equation, candidate), test_predictions

        # The largest models take the longest, so they start first.
        equations, test_predictions = zip(*executor.map(score_candidate, candidates[::-1])[::-1])
    short_index, accurate_index = map(candidates.index, (front.short, front.accurate))
    chosen_index = short_index if options.select == "short" else accurate_index
    notes = ["The search was interrupted. These are the best equations that it had found."] * search.is_interrupted
    notes += filter(None, [search.note, *describe_unscored_rows(test_predictions[chosen_index], splits)])
    to_given_unit, measurements = dataset.target.from_formula_unit, dataset.measured_values[problem.train_indices]
    residuals = (to_given_unit(candidate.validation_predictions) - measurements for candidate in candidates)
    return Result(
        equation=equations[chosen_index],
        short=equations[short_index],
        accurate=equations[accurate_index],
        front=equations,
        validation=tuple(float(np.sqrt(np.mean(values**2))) for values in residuals),
        data=dataset,
        held_out=to_given_unit(test_predictions[chosen_index]),
        notes=(*literature.warnings, *notes, *collect_fit_warnings(equations[chosen_index], dataset)),
        neighbors=literature.neighbors,
    )
